//! What the calls that list things share.

use crate::model::{Invalid, check_size, limits};

const DEFAULT_PAGE: usize = 100;

pub fn page_size(stated: u32, items: &str) -> Result<usize, Invalid> {
    let size = if stated == 0 { DEFAULT_PAGE } else { stated as usize };
    check_size("pageSize", size, limits::PAGE_TICKETS, items).map(|()| size)
}
