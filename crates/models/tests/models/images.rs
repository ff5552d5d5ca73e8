//! No image can wedge a course.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use baton_models::Conversation;
use baton_scripted::{Api, Reply};
use baton_transcript::{Answer, FailureKind, Image, Message, ToolOutput};

use crate::server::*;
use crate::support::*;

fn gif(side: u16, padding_bytes: usize) -> Image {
    let bytes = [b"GIF89a".as_slice(), &side.to_le_bytes(), &side.to_le_bytes(), &vec![0; padding_bytes]].concat();
    Image { media_type: "image/gif".into(), base64: BASE64_STANDARD.encode(bytes) }
}

fn show(conversation: &mut Conversation, answer: &Answer, images: Vec<Image>) {
    conversation.push(Message::Answer(answer));
    conversation.push(Message::Result { index: 0, output: &ToolOutput { images, ..ToolOutput::ok("A picture.") } });
}

/// How many images the request holds after each result.
fn counts(mut conversation: Conversation, results: Vec<Vec<Image>>) -> Vec<usize> {
    let answer = Answer { calls: vec![call("a", "read", "{}")], ..Answer::default() };
    let count_after = |images| {
        show(&mut conversation, &answer, images);
        memchr::memmem::find_iter(&bytes(&conversation.request()), "image/gif").count()
    };
    results.into_iter().map(count_after).collect()
}

#[tokio::test]
async fn a_course_goes_on_without_a_refused_image() {
    for api in Api::ALL {
        let script = |request: &baton_scripted::Request| match request.images {
            2 => Reply::image_refused(),
            _ => Reply::call("read", "{}"),
        };
        let server = baton_scripted::Server::recording(script).unwrap();
        let mut conversation = opened(&scripted_model(&server, api, "m", "images = true"));
        for images in [vec![], vec![gif(1, 8)], vec![], vec![gif(2, 8)]] {
            let (answer, _) = send(&conversation).await.unwrap();
            show(&mut conversation, &answer, images);
        }
        assert_eq!(send(&conversation).await.unwrap_err().kind, FailureKind::ImageRefused);
        conversation.drop_images();
        let (answer, _) = send(&conversation).await.unwrap();
        show(&mut conversation, &answer, vec![gif(3, 8)]);
        send(&conversation).await.unwrap();
        let requests = server.requests();
        assert_eq!(requests.iter().map(|request| request.images).collect::<Vec<_>>(), [0, 0, 1, 1, 2, 0, 1]);
        assert_eq!(requests[5].heard().matches("1 image(s) removed").count(), 2);
        assert!(requests[6].body.starts_with(requests[5].body.strip_suffix("]}").unwrap()));
    }
}

#[test]
fn old_images_make_room_for_new_ones() {
    let fresh = || opened(&model("anthropic", "images = true"));
    let small = |count| vec![gif(2000, 8); count];
    let large = |count| vec![gif(2001, 8); count];
    assert_eq!(counts(fresh(), vec![small(99), small(1), small(2), small(1)]), [99, 100, 2, 3]);
    assert_eq!(counts(fresh(), vec![large(1), small(19), small(1), small(30), large(1)]), [1, 20, 1, 31, 1]);
    assert_eq!(counts(fresh(), vec![large(25)]), [20]);
    let heavy = |count| vec![Image { media_type: "image/gif".into(), base64: "-".repeat(4 << 20) }; count];
    assert_eq!(counts(fresh(), vec![heavy(3), heavy(1)]), [3, 1]);
}

#[test]
fn format_1_keeps_every_image() {
    let model = catalog("").for_format_1().resolve("openai/gpt-6.2-sol", None, &every_key).unwrap();
    assert_eq!(counts(opened(&Arc::new(model)), vec![vec![gif(3000, 8); 15]; 2]), [15, 30]);
}
