"""The colours of drawings, on white and on dark."""

from typing import NamedTuple


class Palette(NamedTuple):
    paper: str
    chrome: str  # around the paper: bars and panels
    hover: str
    rule: str
    ink: str
    muted: str
    faint: str
    accent: str
    selected: str  # behind what is selected
    # The edge and the background of a verdict.
    good: str
    good_tint: str
    fair: str
    fair_tint: str
    poor: str
    poor_tint: str
    # Arcs, and the fills of entities by role.
    flow: str
    activator: str
    inhibitor: str
    modifier: str
    mrna: str
    protein: str
    complex: str


LIGHT = Palette(
    paper="#FFFFFF", chrome="#F4F5F7", hover="#E4E8ED", rule="#D9DDE3",
    ink="#1F2933", muted="#5C6773", faint="#9AA3AD", accent="#0B6BA8", selected="#CFE5F5",
    good="#00805C", good_tint="#E6F5EF", fair="#C98A00", fair_tint="#FDF4DD", poor="#C2410C", poor_tint="#FCEBE3",
    flow="#3E4C59", activator="#00805C", inhibitor="#C85200", modifier="#6B7785",
    mrna="#D5E9F7", protein="#FCE9C4", complex="#EBD9EE",
)  # fmt: skip
DARK = Palette(
    paper="#1B1F24", chrome="#252A31", hover="#343B44", rule="#3A424C",
    ink="#E3E8EE", muted="#A3AEBA", faint="#6B7683", accent="#4DA8E8", selected="#1F4766",
    good="#3FBF95", good_tint="#173229", fair="#E0AE3C", fair_tint="#362D16", poor="#F5875A", poor_tint="#3D2319",
    flow="#B8C2CD", activator="#3FBF95", inhibitor="#F59550", modifier="#8E9AA8",
    mrna="#24506E", protein="#6B5320", complex="#573A5E",
)  # fmt: skip
