//! How figures and states are put to people, the same in every interface.

mod figures;
mod markdown;
mod needs;

pub use figures::{
    cache_hit_percent, change_kind, changes, cost, count, duration, limits, plural, round_detail, round_end, spend,
};
pub use markdown::{code_span, escaped, fenced};
pub use needs::needs;
