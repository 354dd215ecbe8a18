from dataclasses import dataclass

HEADING = "| Measure | Result | Target |\n|---|---|---|"


@dataclass(frozen=True)
class Figure:
    measure: str
    result: str
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        verdict = self.target and f"{self.target}: {'met' if self.met else '**missed**'}"
        return f"| {self.measure} | {self.result} | {verdict} |"


@dataclass(frozen=True)
class Sizes:
    """The targets hold only for a `scale` of 1."""

    scale: float

    def of(self, count: int) -> int:
        return max(1, round(count * self.scale))
