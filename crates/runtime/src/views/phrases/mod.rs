//! How figures and states are put to people, the same in every interface.

mod figures;
mod markdown;
mod needs;
mod quotation;
mod scores;
mod steps;

pub use figures::{
    before, cache_hit_percent, change_kind, changes, cost, count, dollars, duration, files_changed, limits, mark,
    output_command, plural, round_detail, round_end, spend,
};
pub use markdown::{code_block, code_span, escaped, fenced, one_line, plain, prefixed};
pub use needs::{APPROVE_HINT, needs};
pub use quotation::quoted;
pub use scores::{delivery, scores_chart, scores_line};
pub use steps::{fresh_context, tool_name, tool_summary, woken_by};
