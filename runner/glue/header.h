#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

RUNNER_DECLARATION;
