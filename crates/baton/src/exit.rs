//! Exit statuses.

use baton_kernel::Rest;

pub const ERROR: u8 = 1;
pub const USAGE: u8 = 2;
pub const ON_SIGHUP: u8 = 129;
pub const ON_SIGINT: u8 = 130;
pub const ON_SIGTERM: u8 = 143;

pub fn of(rest: Rest) -> u8 {
    match rest {
        Rest::Achieved | Rest::Idle => 0,
        Rest::Blocked => 3,
        Rest::Asking => 4,
        Rest::Held => 5,
    }
}
