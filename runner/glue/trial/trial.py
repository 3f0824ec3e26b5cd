def twice(input: list[float]) -> list[float]:
    return [2 * value for value in input]
