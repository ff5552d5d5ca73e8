//! Attaches an image, scaled down to what every request to every service may hold.

use std::error::Error;
use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use baton_transcript::{Image, ToolOutput};
use imagesize::{ImageSize, ImageType};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;

use super::{Refusal, refuse};

// The strictest service takes 5 MB of base64 and, in a request with over 20 images, 2,000 pixels a side. Beyond
// that it fails the whole request, and so every later one.
const MOST_BYTES: usize = 3_750_000;
const MOST_SIDE: usize = 2_000;
/// Bounds the memory that a small file can make us use.
const MOST_DECODED_PIXELS: usize = 64_000_000;
const PNG: &str = "image/png";
const JPEG: &str = "image/jpeg";

pub fn media_type(head: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(head) {
        Ok(ImageType::Png) => Some(PNG),
        Ok(ImageType::Jpeg) => Some(JPEG),
        Ok(ImageType::Gif) => Some("image/gif"),
        Ok(ImageType::Webp) => Some("image/webp"),
        _ => None,
    }
}

pub fn attach(media_type: &str, content: &[u8]) -> Result<ToolOutput, Refusal> {
    let Ok(ImageSize { width, height }) = imagesize::blob_size(content) else {
        return refuse("the image is damaged.");
    };
    if width.max(height) <= MOST_SIDE && content.len() <= MOST_BYTES {
        return Ok(output(media_type, content, format!("[{media_type}, {width}x{height}]")));
    }
    // Decoders for GIF and WebP would make Baton larger for everybody, and such images are seldom this large.
    if ![PNG, JPEG].contains(&media_type) || width.saturating_mul(height) > MOST_DECODED_PIXELS {
        let limits = format!("the limits are {MOST_SIDE} a side and {MOST_BYTES} bytes");
        return refuse(format!(
            "the image is {width}x{height} in {} bytes, and {limits}. Scale it down.",
            content.len()
        ));
    }
    let decoded = if media_type == PNG { Pixels::of_png(content) } else { Pixels::of_jpeg(content) };
    match decoded.and_then(|pixels| pixels.fit()) {
        Ok((small, png)) => Ok(output(
            PNG,
            &png,
            format!("[{media_type}, {width}x{height}, shown at {}x{}]", small.width, small.height),
        )),
        Err(error) => refuse(format!("the image is damaged ({error}).")),
    }
}

fn output(media_type: &str, content: &[u8], caption: String) -> ToolOutput {
    let image = Image { media_type: media_type.into(), base64: BASE64_STANDARD.encode(content) };
    ToolOutput { images: vec![image], ..ToolOutput::ok(caption) }
}

/// Rows of pixels, a byte a channel.
struct Pixels {
    width: usize,
    height: usize,
    colour: png::ColorType,
    bytes: Vec<u8>,
}

impl Pixels {
    fn of_png(content: &[u8]) -> Result<Self, Box<dyn Error>> {
        let mut decoder = png::Decoder::new(Cursor::new(content));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        let mut bytes = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
        let frame = reader.next_frame(&mut bytes)?;
        Ok(Self { width: frame.width as usize, height: frame.height as usize, colour: frame.color_type, bytes })
    }

    fn of_jpeg(content: &[u8]) -> Result<Self, Box<dyn Error>> {
        let mut decoder = JpegDecoder::new(ZCursor::new(content));
        let bytes = decoder.decode()?;
        let (width, height) = decoder.dimensions().ok_or("it has no size")?;
        if bytes.len() != width * height * 3 {
            return Err("its colours are of an unknown kind".into());
        }
        Ok(Self { width, height, colour: png::ColorType::Rgb, bytes })
    }

    /// A copy within the limits, and its PNG.
    fn fit(&self) -> Result<(Self, Vec<u8>), Box<dyn Error>> {
        let mut side = MOST_SIDE.min(self.width.max(self.height));
        loop {
            let small = self.scaled(side);
            let png = small.to_png()?;
            if png.len() <= MOST_BYTES {
                return Ok((small, png));
            }
            side = side * 3 / 4;
        }
    }

    /// Each new pixel is the mean of those that it replaces, so that thin lines and small text do not vanish.
    fn scaled(&self, longer_side: usize) -> Self {
        let channels = self.colour.samples();
        let [width, height] =
            [self.width, self.height].map(|side| (side * longer_side / self.width.max(self.height)).max(1));
        let mut bytes = Vec::with_capacity(width * height * channels);
        for y in 0..height {
            let rows = y * self.height / height..(y + 1) * self.height / height;
            for x in 0..width {
                let columns = x * self.width / width..(x + 1) * self.width / width;
                for channel in 0..channels {
                    let mut sum = 0;
                    for row in rows.clone() {
                        for column in columns.clone() {
                            sum += usize::from(self.bytes[(row * self.width + column) * channels + channel]);
                        }
                    }
                    bytes.push((sum / (rows.len() * columns.len())) as u8);
                }
            }
        }
        Self { width, height, colour: self.colour, bytes }
    }

    fn to_png(&self) -> Result<Vec<u8>, png::EncodingError> {
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, self.width as u32, self.height as u32);
        encoder.set_color(self.colour);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.bytes)?;
        writer.finish()?;
        Ok(png)
    }
}
