"""Prints, as JSON, the Python worker's copies of CUDA's constants, and its view of the element types in argv."""

import json
import sys

import runner_arrays
import runner_driver


def describe_element(element: str) -> list[str]:
    """The element type's name in NumPy, and the `struct` code of a scalar argument of that type."""
    return [runner_arrays.type_name(element), runner_arrays.room_for_scalar(element)._type_]


if __name__ == "__main__":
    constants = {name: value for name, value in vars(runner_driver).items() if name.startswith("CU_")}
    elements = [describe_element(element) for element in sys.argv[1:]]
    print(json.dumps({"constants": constants, "elements": elements}))
