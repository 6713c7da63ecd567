"""From a net to equations, from equations to programs, and from programs to native kernels."""
