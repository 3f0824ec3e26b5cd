// `runner show RUNNER_TASK` states the task, and `runner check RUNNER_TASK` checks this file.
#include "RUNNER_HEADER"

RUNNER_DECLARATION {
    // Your solution goes here.
    RUNNER_RETURN;
}
