//! The time, which the kernel only ever takes as an argument.

use baton_kernel::{Span, Time};

pub fn now() -> Time {
    std::time::SystemTime::now().into()
}

/// Timers stand still while the machine sleeps, so a long wait is taken in parts.
pub async fn sleep_until(due: Time) {
    while now() < due {
        tokio::time::sleep((due - now()).min(Span::minutes(1)).into()).await;
    }
}
