//! Which images a request can hold. One too many would spoil every later request of the course.

use base64::prelude::{BASE64_STANDARD, Engine};
use baton_transcript::Image;

const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// Sizes are of base64. Gemini takes 20 MiB in a whole request.
const IMAGE_BYTES: usize = 5 * 1024 * 1024;
const ALL_IMAGES_BYTES: usize = 15 * 1024 * 1024;
/// Anthropic takes 100 images, but only 20 if one of them is longer than 2,000 pixels on a side.
const MOST_IMAGES: usize = 100;
const MOST_IMAGES_IF_ANY_IS_LARGE: usize = 20;
const LARGE_PIXELS: usize = 2000;

pub(crate) fn is_sendable(image: &Image) -> bool {
    MEDIA_TYPES.contains(&image.media_type.as_str()) && (1..=IMAGE_BYTES).contains(&image.base64.len())
}

/// The images of one request, added up.
#[derive(Clone, Copy, Default)]
pub(crate) struct ImageLoad {
    pub count: usize,
    pub bytes: usize,
    has_large: bool,
}

impl ImageLoad {
    pub fn plus(self, image: &Image) -> Self {
        Self {
            count: self.count + 1,
            bytes: self.bytes + image.base64.len(),
            has_large: self.has_large || longest_side(image).is_none_or(|pixels| pixels > LARGE_PIXELS),
        }
    }

    pub fn fits(&self) -> bool {
        let most = if self.has_large { MOST_IMAGES_IF_ANY_IS_LARGE } else { MOST_IMAGES };
        self.count <= most && self.bytes <= ALL_IMAGES_BYTES
    }
}

fn longest_side(image: &Image) -> Option<usize> {
    let size = imagesize::blob_size(&BASE64_STANDARD.decode(&image.base64).ok()?).ok()?;
    Some(size.width.max(size.height))
}
