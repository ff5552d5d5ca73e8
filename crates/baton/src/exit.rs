//! Exit statuses.

use baton_kernel::TaskState;

pub const ERROR: u8 = 1;
pub const USAGE: u8 = 2;
pub const ON_SIGHUP: u8 = 129;
pub const ON_SIGINT: u8 = 130;
pub const ON_SIGTERM: u8 = 143;

/// For a task that has come to rest.
pub fn of(state: TaskState) -> u8 {
    match state {
        TaskState::Achieved | TaskState::Idle => 0,
        TaskState::Blocked => 3,
        TaskState::Asking => 4,
        TaskState::Paused | TaskState::Stopped => 5,
        TaskState::Malformed | TaskState::Running | TaskState::Waiting => ERROR,
    }
}
