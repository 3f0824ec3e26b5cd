//! The operations of the language, and their arithmetic on slices of lanes.
//!
//! Each loop is written so that the compiler vectorises it. The same code folds constants, so a
//! value does not depend on when it is computed.

mod binary;
mod exponential;
mod integer;
mod operands;
mod reduction;
mod sort;
mod unary;

pub use binary::BinaryOp;
pub use integer::{IntegerOp, MAX_EXACT_INTEGER, Signedness, exact_integer, is_valid_subscript};
pub use operands::BinaryOperands;
pub use reduction::ReduceOp;
pub use sort::{SortDirection, SortMethod, SortOp, SortOutput};
pub use unary::UnaryOp;
