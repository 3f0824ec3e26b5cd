#!/bin/sh
# One element of the job array that `runner grade --slurm` submits.
set -eu
receipt="$PWD/$SLURM_ARRAY_TASK_ID.json"
@SETTINGS@
shift "$SLURM_ARRAY_TASK_ID"
grade "$1" --receipt "$receipt"
