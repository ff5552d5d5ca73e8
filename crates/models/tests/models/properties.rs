//! Seeded, so a failure names the seed that repeats it.

use baton_transcript::{Answer, FailureKind, Message, ToolOutput};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::*;

fn split<'a>(mut bytes: &'a [u8], random: &mut Rng) -> Vec<&'a [u8]> {
    let (mut pieces, most) = (Vec::new(), random.usize(1..80));
    while !bytes.is_empty() {
        let (piece, rest) = bytes.split_at(random.usize(0..=most).min(bytes.len()));
        pieces.push(piece);
        bytes = rest;
    }
    pieces
}

#[test]
fn any_split_and_any_line_ending_give_the_same_answer() {
    for api in APIS {
        let (model, clean) = (model(api, ""), stream(&sample(api)));
        let expected = read(&model, [clean.as_bytes()]);
        assert_eq!((expected.1.as_str(), expected.0.as_ref().unwrap().usage.total_tokens()), ("灯 lit", 12));
        let folded = clean.replace(",\"", ",\n: comment\ndata:\"");
        let forms =
            [folded.replace('\n', "\r\n"), clean.replace('\n', "\r"), format!("\u{feff}{}", clean.trim_end()), folded];
        for seed in 0..200 {
            let pieces = split(forms[seed % forms.len()].as_bytes(), &mut Rng::with_seed(seed as u64));
            assert_eq!(read(&model, pieces), expected, "{api}, seed {seed}");
        }
    }
}

#[test]
fn a_stream_cut_at_any_byte_is_broken_or_whole() {
    for api in APIS {
        let (model, clean) = (model(api, ""), stream(&sample(api)));
        let whole = decode(&model, &sample(api)).unwrap();
        for end in 0..clean.len() {
            match read(&model, [&clean.as_bytes()[..end]]).0 {
                Ok(answer) => assert_eq!(answer, whole, "{api}, byte {end}"),
                Err(failure) => assert_eq!(failure.kind, FailureKind::Broken, "{api}, byte {end}"),
            }
        }
    }
}

fn garble(value: &mut Value, random: &mut Rng) {
    let odd = [
        json!(null),
        json!(u64::MAX),
        json!(-1.5),
        json!(""),
        json!("灯"),
        json!([]),
        json!([7]),
        json!({}),
        json!(true),
    ];
    match value {
        _ if random.u8(..25) == 0 => *value = odd[random.usize(..odd.len())].clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| garble(item, random)),
        Value::Object(fields) => fields.values_mut().for_each(|field| garble(field, random)),
        _ => {}
    }
}

#[test]
fn garbled_streams_never_panic_and_do_not_depend_on_the_split() {
    for api in APIS {
        let model = model(api, "");
        for seed in 0..1000 {
            let (mut random, mut events) = (Rng::with_seed(seed), sample(api));
            events.as_array_mut().unwrap().iter_mut().for_each(|event| garble(event, &mut random));
            let mut bytes = stream(&events).into_bytes();
            for _ in 0..[0, 0, 2, 200][seed as usize % 4] {
                let at = random.usize(..bytes.len());
                bytes[at] = random.u8(..);
            }
            let outcome = read(&model, [&bytes[..]]);
            assert_eq!(read(&model, split(&bytes, &mut random)), outcome, "{api}, seed {seed}");
            if let Ok(answer) = outcome.0 {
                assert_ne!(replayed(&model, &answer), json!([]), "{api}, seed {seed}");
            }
        }
    }
}

#[test]
fn every_request_extends_the_last_and_a_restart_gives_the_same_bytes() {
    for (api, seed) in APIS.into_iter().flat_map(|api| (0..30).map(move |seed| (api, seed))) {
        let (model, mut random) = (model(api, ""), Rng::with_seed(seed));
        let calls = vec![call("", "read", "{"), call("c1", "x.y", "{}"), call("c1", "read", "{}")];
        let answers = [decode(&model, &sample(api)).unwrap(), Answer::default(), Answer { calls, ..Answer::default() }];
        let output = ToolOutput::ok("line\n".repeat(random.usize(..3000)));
        let (mut live, mut restarted) = (opened(&model), opened(&model));
        let mut last = bytes(&live.request());
        for _ in 0..8 {
            let answer = &answers[random.usize(..answers.len())];
            let mut messages: Vec<_> =
                (0..answer.calls.len()).map(|index| Message::Result { index, output: &output }).collect();
            random.shuffle(&mut messages);
            messages.insert(0, Message::Answer(answer));
            messages.extend(vec![Message::Told("News."); random.usize(..3)]);
            for message in messages {
                live.push(message);
                live.request();
                restarted.push(message);
            }
            let next = bytes(&live.request());
            assert!(next.starts_with(last.strip_suffix(b"]}").unwrap()), "{api}, seed {seed}");
            last = next;
        }
        assert!(last == bytes(&restarted.request()) && body(&live).is_object(), "{api}, seed {seed}");
    }
}
