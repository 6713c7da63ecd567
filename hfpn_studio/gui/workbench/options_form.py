"""The form of an options record, derived from the types and descriptions of its fields."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec import inspect
from msgspec.structs import asdict

from hfpn_studio.editing.experiments import noise_from, noise_text
from hfpn_studio.editing.notation import number_from, written
from hfpn_studio.estimation.options import methods_of
from hfpn_studio.gui.workbench.form import Form, Row
from hfpn_studio.records import Record

R = TypeVar("R", bound=Record)

_FOR_SCRIPTS = {"custom"}  # a choice that needs a function


class OptionsForm(Form, Generic[R]):
    """`checked` makes the record from a user's options, as the verb that takes it does."""

    def __init__(self, options: R, checked: Callable[[dict[str, Any]], R], without: Collection[str] = ()) -> None:
        super().__init__()
        self._checked, self._without = checked, {"method", *without}
        self.show_options(options)

    def show_options(self, options: R) -> None:
        self.options = options
        self.show_rows(self._own_rows())

    def _own_rows(self) -> Iterator[Row]:
        record, method = type(self.options), getattr(self.options, "method", None)
        for field in inspect.type_info(record).fields:  # type: ignore[attr-defined]
            name, owners = field.name, methods_of(record, field.name)
            if name in self._without or (owners and method not in owners):
                continue
            kinds = {type(kind): kind for kind in getattr(field.type.type, "types", [field.type.type])}
            value, optional = getattr(self.options, name), inspect.NoneType in kinds
            about = field.type.extra_json_schema["description"]
            row = Row(name, name.replace("_", " ").capitalize(), value, partial(self._set, name), about)
            if inspect.LiteralType in kinds:
                values = (own for own in kinds[inspect.LiteralType].values if own not in _FOR_SCRIPTS)
                yield row._replace(choices={own: own for own in values})
            elif inspect.BoolType in kinds:
                yield row._replace(choices={None: "automatic", True: "yes", False: "no"}) if optional else row
            else:
                each = inspect.DictType in kinds
                text = noise_text(value) if each else str(value) if isinstance(value, int) else written(value)
                blank = "none" if each else "automatic" if optional else written(field.default)
                yield row._replace(value=text, write=partial(self._type, name, each), blank=blank)

    def _type(self, name: str, each: bool, text: str) -> None:
        if each or not text:
            self._set(name, noise_from(text))
        else:
            number = int(text) if text.isdecimal() else number_from(text)
            self._set(name, int(number) if number % 1 == 0 and abs(number) < 2**63 else number)

    def _set(self, name: str, value: object) -> None:
        self.show_options(self._checked(asdict(self.options) | {name: value}))
