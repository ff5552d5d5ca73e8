//! Exit statuses.

use baton_kernel::Rest;
use baton_runtime::GroupState;

pub const ERROR: u8 = 1;
pub const USAGE: u8 = 2;
pub const ON_SIGHUP: u8 = 129;
pub const ON_SIGINT: u8 = 130;
pub const ON_SIGTERM: u8 = 143;

pub fn of_group(state: GroupState) -> u8 {
    of(match state {
        GroupState::Achieved => Rest::Achieved,
        GroupState::Blocked | GroupState::Running => Rest::Blocked,
        GroupState::Asking => Rest::Asking,
        GroupState::Stopped => Rest::Held,
    })
}

pub fn of(rest: Rest) -> u8 {
    match rest {
        Rest::Achieved | Rest::Idle => 0,
        Rest::Blocked => 3,
        Rest::Asking => 4,
        Rest::Held => 5,
    }
}
