from collections.abc import Callable

def version() -> str: ...
def run(words: list[bytes], quiet: bool, after_step: Callable[[str], bool] | None) -> str: ...

class Detector:
    def __init__(
        self,
        model_dir: bytes,
        min_score: float,
        checkpoint: bytes | None,
        config: bytes | None,
        threads: int | None,
    ) -> None: ...
    def detect(
        self, photos: list[object]
    ) -> list[list[tuple[str, int, float, tuple[float, float, float, float]]]]: ...
