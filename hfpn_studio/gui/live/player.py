"""The row of controls that plays a run on the net."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QElapsedTimer, Qt, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QWidget

from hfpn_studio.errors import HfpnError
from hfpn_studio.figures.description import shortened
from hfpn_studio.figures.moments import Film, Moment
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.live.controls import PATIENCE, NumberField, ShortLabel, Track, action, button, number_from
from hfpn_studio.gui.live.outcomes import DEFAULT_UNTIL, Take
from hfpn_studio.gui.live.stepping import Stepper, Stride
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import theme
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from hfpn_studio.simulation.firings import Step

SECONDS = 12.0  # that a whole run takes at normal speed
_SECONDS_A_FIRING = 0.7  # where firings take no time, and are played one by one
_FRAME = 33  # milliseconds
_POSITIONS = 10_000
_THE_END = "Nothing more fires"
_SPEEDS = {"0.1×": 0.1, "0.25×": 0.25, "0.5×": 0.5, "1×": 1.0, "2×": 2.0, "5×": 5.0}


class Player(QWidget):
    """`time` is None while it is stopped."""

    moment_changed = Signal(object)  # a Moment, or None

    def __init__(self, document: Document, jobs: Jobs, report: Callable[[Exception], object]) -> None:
        super().__init__()
        self.time: float | None = None
        self.moment: Moment | None = None
        self._document, self._jobs, self._report = document, jobs, report
        self._take: Take | None = None
        self._stepper: Stepper | None = None
        self._film: Film | None = None
        self._step: Step | None = None  # the firing on show
        self._strides = 0  # that were asked for and are not yet made; negative for back
        self._timer, self._clock = QTimer(self, interval=_FRAME), QElapsedTimer()
        self._slow = QTimer(self, singleShot=True, interval=PATIENCE)

        self.play_action = action(self, "&Play", self._toggle, "play", "F5")
        self.stop_action = action(self, "&Stop", self.stop, "stop", "Shift+F5")
        self.back_action = action(self, "Step &back", lambda: self._stride(-1), "skip-previous", "F6")
        self.forward_action = action(self, "Step for&ward", lambda: self._stride(1), "skip-next", "F7")
        self.commands: list[QAction | None] = [
            self.play_action, self.stop_action, self.back_action, self.forward_action, None,
            action(self, "F&aster", lambda: self._change_speed(1)),
            action(self, "Sl&ower", lambda: self._change_speed(-1)),
            action(self, "Simulation &length…", self._ask_length),
        ]  # fmt: skip
        self.bar, self.fired, self.length, self.speed = Track(), ShortLabel(), NumberField(digits=6), QComboBox()
        self.now, self._unit = plain_label(wrap=False), plain_label(style="muted", wrap=False)
        self._arrange()

        self._timer.timeout.connect(self._advance)
        self._slow.timeout.connect(self._show_waiting)
        self.bar.dragged.connect(self._seek)
        self.bar.stepped.connect(self._seek)
        self.bar.sliderPressed.connect(lambda: self._seek(self.bar.value()))
        self.length.entered.connect(lambda text: document.edit("simulation length", lambda p: _set_length(p, text)))
        document.opened.connect(self.length.discard)
        document.changed.connect(self._show_length)
        self._show_length()
        self._show_state()

    def _arrange(self) -> None:
        self.bar.setSingleStep(_POSITIONS // 200)
        self.bar.setPageStep(_POSITIONS // 10)
        self.speed.addItems(list(_SPEEDS))
        self.speed.setCurrentText("1×")
        self.now.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.now.setMinimumWidth(self.fontMetrics().horizontalAdvance("0000.0 of"))
        self.fired.setObjectName("muted")
        self.fired.setContentsMargins(8, 0, 0, 0)
        for widget, name in ((self.bar, "Time"), (self.length, "Simulation length"), (self.speed, "Playing speed")):
            widget.setToolTip(name)
            widget.setAccessibleName(name)
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 4, 8, 4)
        row.setSpacing(0)
        for command in (self.play_action, self.stop_action, self.back_action, self.forward_action):
            row.addWidget(button(command))
        for part, stretch in ((self.bar, 3), (self.now, 0), (self.length, 0), (self._unit, 0)):
            row.addSpacing(5)
            row.addWidget(part, stretch)
        row.addSpacing(8)
        row.addWidget(self.speed)
        row.addWidget(self.fired, 2)
        self.setFixedHeight(max(34, self.speed.sizeHint().height() + 8))

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def show_take(self, take: Take | None) -> None:
        """Go on at the same time in another run."""
        if take is self._take:
            return
        self._take, self._stepper, self._film, self._step = take, Stepper(take) if take else None, None, None
        self._drop_strides()
        self.fired.say("")
        self.fired.setVisible(self._stepper is not None and self._stepper.fires)
        if take is None or take.run is None:
            self._jobs.drop("film")
            self._pause()
            self._present(None)
        elif self.time is not None:
            self._go_to(self.time)
        self._show_state()

    def stop(self) -> None:
        self._pause()
        self._drop_strides()
        self.time = self._step = None
        self.fired.say("")
        self._present(None)

    def _toggle(self) -> None:
        if self.playing or self._take is None:
            self._pause()
            return
        if self._one_by_one and (self._step is None or self.fired.text() == _THE_END):
            self.stop()
        elif not self._one_by_one:
            self._go_to(self.time if self.time is not None and self.time < self._take.until else 0.0)
        self._clock.start()
        self._timer.start()
        self._show_playing("&Pause", "pause")
        if self._one_by_one and self._step is None:
            self._ask_stride(1)

    @property
    def _one_by_one(self) -> bool:
        return self._stepper is not None and self._stepper.untimed

    def _pause(self) -> None:
        if self.playing:
            self._timer.stop()
            self._show_playing("&Play", "play")

    def _show_playing(self, text: str, icon: str) -> None:
        self.play_action.setText(text)
        self.play_action.setToolTip(f"{text[1:]} (F5)")
        theme.decorate(self.play_action, icon)
        self._show_state()

    def _advance(self) -> None:
        seconds = self._clock.elapsed() / 1000 * _SPEEDS[self.speed.currentText()]
        if self._one_by_one:
            if seconds >= _SECONDS_A_FIRING and not self._strides:
                self._clock.restart()
                self._ask_stride(1)
            return
        self._clock.restart()
        if self._take is not None and self.time is not None and self.moment is not None and not self.bar.held:
            self._go_to(self.time + seconds / SECONDS * self._take.until)
            if self.time >= self._take.until:
                self._pause()

    def _seek(self, position: int) -> None:
        if self._take is not None:
            self._go_to(self._take.until * position / _POSITIONS)

    def _go_to(self, time: float) -> None:
        take = self._take
        if take is None or take.run is None:
            return
        self._drop_strides()
        self.time, self._step = min(time, take.until), None
        self.fired.say("")
        if self._film is not None:
            self._present(self._film.at(self.time))
        elif stepper := self._stepper:
            self._jobs.start("film", lambda _: stepper.film, lambda film: self._filmed(take, film), patient=True)
            self._show_state()

    def _filmed(self, take: Take, film: Film) -> None:
        """The film of an earlier frame of a slider is still worth a look."""
        if take is self._take:
            self._film = film
        if self.time is not None and self._step is None and not self._strides:
            self._present(film.at(min(self.time, take.until)))

    def _stride(self, direction: int) -> None:
        self._pause()
        self._ask_stride(direction)

    def _ask_stride(self, direction: int) -> None:
        if self._strides * direction < 0:
            self._drop_strides()
        self._strides = max(-20, min(20, self._strides + direction))
        if abs(self._strides) == 1:
            self._start_stride()

    def _start_stride(self) -> None:
        if stepper := self._stepper:
            self._slow.start()
            time, step, forward = self.time, self._step, self._strides > 0
            self._jobs.start(
                "step", lambda job: stepper.stride(time, step, forward, job.cancel), self._arrive, self._stride_failed
            )

    def _show_waiting(self) -> None:
        if self._strides:
            self.fired.say("Stepping…")

    def _arrive(self, stride: Stride | None) -> None:
        if stride is None:
            self._strides = 0
            self._pause()
            self.fired.say(_THE_END)
            return
        self._strides -= 1 if self._strides > 0 else -1
        self.time, self._step = stride.moment.time, stride.step
        self.fired.say(stride.words)
        self._present(stride.moment)
        if self._strides:
            self._start_stride()

    def _stride_failed(self, error: Exception) -> None:
        self.stop()
        self._report(error)

    def _drop_strides(self) -> None:
        self._strides = 0
        self._jobs.drop("step")

    def _present(self, moment: Moment | None) -> None:
        if moment is not None or self.moment is not None:
            self.moment = moment
            self.moment_changed.emit(moment)
        self._show_state()

    def _show_state(self) -> None:
        take, time = self._take, self.time or 0.0
        has_run = take is not None and take.run is not None
        for command in (self.back_action, self.forward_action):
            command.setEnabled(has_run or (self._stepper is not None and self._stepper.fires))
        self.play_action.setEnabled(has_run or self._one_by_one)
        self.stop_action.setEnabled(self.time is not None or self.playing)
        self.bar.setEnabled(has_run)
        if not self.bar.held:
            self.bar.place(round(_POSITIONS * min(time / take.until, 1)) if take else 0, _POSITIONS)
        self.now.setText(f"{time:.0f} of" if 1e3 <= time < 1e6 else f"{time:.4g} of")

    def _show_length(self) -> None:
        project = self._document.project
        if not self.length.isModified():
            self.length.show_number(project.until or DEFAULT_UNTIL)
        self._unit.setText(shortened(project.net.time_unit, 10))

    def _ask_length(self) -> None:
        self.length.setFocus()
        self.length.selectAll()

    def _change_speed(self, by: int) -> None:
        self.speed.setCurrentIndex(min(max(self.speed.currentIndex() + by, 0), self.speed.count() - 1))


def _set_length(project: Project, text: str) -> None:
    until = number_from(text, "The simulation's length")
    if until <= 0:
        raise HfpnError(f"The simulation's length cannot be {until:g}. Give more than 0.")
    project.until = until
