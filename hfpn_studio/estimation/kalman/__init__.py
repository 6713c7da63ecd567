"""The extended and the unscented Kalman filter, iterated about the smoothed estimate."""
