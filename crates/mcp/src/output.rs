//! A server's result, as text and images that every model service takes.

use base64::prelude::{BASE64_STANDARD, Engine};
use baton_transcript::{Image, ToolOutput};
use imagesize::ImageType;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

// An image that a service refuses would fail every later request of the dialog.
const MOST_IMAGES: usize = 8;
const IMAGE_BASE64_BYTES: usize = 5_000_000;
const IMAGE_PIXELS: usize = 8_000;

pub fn from_result(result: CallToolResult) -> ToolOutput {
    let mut images = Vec::new();
    let mut parts: Vec<String> = result.content.into_iter().map(|block| text_of(block, &mut images)).collect();
    // Servers are meant to repeat structured content as text, and those that do should not cost twice.
    let is_repeated = |value: &Value| {
        let only_field = value.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
        let says = |part: &String, value: &Value| value == part || part.parse().is_ok_and(|said: Value| said == *value);
        parts.iter().any(|part| says(part, value) || only_field.is_some_and(|field| says(part, field)))
    };
    let structured = result.structured_content.filter(|value| !is_repeated(value));
    parts.extend(structured.map(|value| value.to_string()));
    let text = if parts.iter().all(String::is_empty) { "[The result is empty.]".into() } else { parts.join("\n") };
    ToolOutput { is_error: result.is_error == Some(true), images, ..ToolOutput::ok(text) }
}

fn text_of(block: ContentBlock, images: &mut Vec<Image>) -> String {
    match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(block) => attach(&block.data, images).unwrap_or_else(|| {
            let limits = format!("{MOST_IMAGES} in a result, of 3.75 MB and {IMAGE_PIXELS} pixels a side");
            format!("[An image was left out. PNG, JPEG, GIF and WebP are shown: up to {limits}.]")
        }),
        ContentBlock::Resource(block) => match block.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            ResourceContents::BlobResourceContents { uri, blob, .. } => {
                format!("[{uri}]\n{}", attach(&blob, images).unwrap_or("[Binary content was left out.]".into()))
            }
            _ => "[A resource was left out.]".into(),
        },
        ContentBlock::ResourceLink(link) => format!("[{}: {}]", link.name, link.uri),
        _ => "[Content that is neither text nor an image was left out.]".into(),
    }
}

/// Adds an image and gives its label. The bytes decide its type, whatever the server calls it.
fn attach(base64: &str, images: &mut Vec<Image>) -> Option<String> {
    let has_room = images.len() < MOST_IMAGES && base64.len() <= IMAGE_BASE64_BYTES;
    let bytes = has_room.then(|| BASE64_STANDARD.decode(base64))?.ok()?;
    let size = imagesize::blob_size(&bytes).ok().filter(|size| size.width.max(size.height) <= IMAGE_PIXELS)?;
    let kinds =
        [(ImageType::Png, "png"), (ImageType::Jpeg, "jpeg"), (ImageType::Gif, "gif"), (ImageType::Webp, "webp")];
    let (_, kind) = kinds.into_iter().find(|(kind, _)| imagesize::image_type(&bytes).is_ok_and(|its| its == *kind))?;
    images.push(Image { media_type: format!("image/{kind}"), base64: base64.into() });
    Some(format!("[image/{kind}, {}x{}]", size.width, size.height))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn output(result: Value) -> ToolOutput {
        from_result(serde_json::from_value(result).unwrap())
    }

    #[test]
    fn structured_content_is_given_once() {
        for (text, expected) in [("{ \"n\": 7 }", "{ \"n\": 7 }"), ("7", "7"), ("Counted.", "Counted.\n{\"n\":7}")] {
            let result = json!({"content": [{"type": "text", "text": text}], "structuredContent": {"n": 7}});
            assert_eq!(output(result).text, expected);
        }
    }

    #[test]
    fn only_images_that_a_service_takes_are_kept() {
        let gif = |side: u16| {
            let bytes = [b"GIF89a".as_slice(), &side.to_le_bytes(), &side.to_le_bytes(), &[0; 8]].concat();
            json!({"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(bytes)})
        };
        let damaged = json!({"type": "image", "mimeType": "image/png", "data": "not base64"});
        let mixed = output(json!({"content": [gif(3), gif(9000), damaged]}));
        assert_eq!(mixed.images.iter().map(|image| image.media_type.as_str()).collect::<Vec<_>>(), ["image/gif"]);
        assert_eq!(mixed.text.matches("left out").count(), 2);
        assert_eq!(output(json!({"content": vec![gif(3); 20]})).images.len(), MOST_IMAGES);
    }

    #[test]
    fn an_empty_error_is_still_an_error_with_text() {
        assert_eq!(output(json!({"content": [], "isError": true})), ToolOutput::error("[The result is empty.]"));
    }
}
