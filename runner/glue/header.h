#pragma once

RUNNER_INCLUDES#include <cstddef>
#include <cstdint>
#include <vector>

RUNNER_DECLARATION;
