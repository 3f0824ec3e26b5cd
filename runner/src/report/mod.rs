//! Pure functions from results to text. Nothing here prints, or touches a file.
//!
//! | Job | Files |
//! |---|---|
//! | The words for each fault | `faults`, `stored`, `lost_job` |
//! | Results in a terminal | `findings`, `scorecard`, `emulation`, `tables`, `history`, `similar` |
//! | A task as `show` prints it | `handout`, `rubric` |
//! | The formats of `runner report` | `exporters`, `readme` |
//! | The formats of `runner bench` | `bench` |
//! | A pull request's verdicts | `review`, `github`, `junit` |
//! | An autograder's results | `gradescope` |
//! | The JSON output | `json` |
//! | What they share | `escape`, `numbers`, `leaderboard`, `terminal`, `html`, `spreadsheet` |

pub mod bench;
pub mod emulation;
pub mod escape;
pub mod exporter;
pub mod exporters;
pub mod faults;
pub mod findings;
pub mod github;
pub mod gradescope;
pub mod handout;
pub mod history;
mod html;
pub mod json;
pub mod junit;
mod kernels;
mod leaderboard;
pub mod lost_job;
pub mod numbers;
pub mod printed;
pub mod readme;
pub mod review;
mod rubric;
pub mod run;
pub mod scorecard;
pub mod similar;
pub mod small_case;
mod spreadsheet;
pub mod stored;
pub mod tables;
pub mod terminal;
