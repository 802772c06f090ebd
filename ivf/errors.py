class Refused(Exception):
    """Something that cannot be done or answered. The message is for the user; `field` says where to show it."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class Stale(Refused):
    def __init__(self) -> None:
        super().__init__(
            "Someone saved a change after you opened this form, so nothing was overwritten. "
            "Your entries are still below. Open the form again to see the current record."
        )


class Ambiguous(Refused):
    """What could be read in two ways. A page asks about the `doubt`, and anywhere else the `way_out` is given too."""

    def __init__(self, doubt: str, way_out: str = "", field: str | None = None) -> None:
        super().__init__(f"{doubt} {way_out}".strip(), field)
        self.doubt, self.way_out = doubt, way_out
