//! Finds a model in the built-in table. The table's head explains its columns. Only the row that is found is parsed.

use crate::config::{Effort, ModelConfig, Thinking};
use crate::price::Price;

const MODELS: &str = include_str!("../data/models.txt");
const ANY_HOST: &str = "*";
/// How ids end when they carry a window, a date or a revision. A `0` stands for any digit. Any other ending, such as
/// `-mini`, makes another model.
const ENDINGS: [&str; 7] = ["[0m]", "-v0", "-00000000", "-0000-00-00", "-0000", "-000", "-latest"];
/// Hosts and makers that are joined to a name with a dash.
const DASHED_PREFIXES: [&str; 3] = ["databricks-", "anthropic-", "openai-"];

/// What the table says of the model `id` at `host`.
pub(crate) fn find(host: &str, id: &str) -> Option<ModelConfig> {
    let mut name = bare_name(id);
    let mut names = vec![name];
    for ending in ENDINGS {
        if let Some(shorter) = strip_ending(name, ending) {
            name = shorter;
            names.push(name);
        }
    }
    let row_named = |name| rows(host).chain(rows(ANY_HOST)).find(|row| is_same_name(id_of(row), name));
    names.into_iter().find_map(row_named).map(read)
}

/// The id with the highest version after `family`. The rows are in order.
pub(crate) fn newest(family: &str) -> Option<&'static str> {
    let is_version = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
    rows(ANY_HOST).map(id_of).filter(|id| id.strip_prefix(family).is_some_and(is_version)).last()
}

/// What format 1 knew of a model. It had few rows, and found them by `claude-sonnet-5-6` or `a/claude-sonnet-5.6`.
pub(crate) fn find_in_format_1(id: &str) -> Option<ModelConfig> {
    let id = id.rsplit('/').next()?;
    let dashed = id.replace('.', "-");
    rows(ANY_HOST).find(|row| (id_of(row) == id || id_of(row) == dashed) && row.contains("format1")).map(read)
}

fn rows(host: &str) -> impl Iterator<Item = &'static str> {
    let section = MODELS.split_once(&format!("\n[{host}]\n")).map_or("", |(_, rest)| rest);
    section.lines().take_while(|line| !line.is_empty())
}

fn id_of(row: &str) -> &str {
    row.split_once(' ').map_or(row, |(id, _)| id)
}

/// Without what routers and clouds put around a name, as in `~anthropic/NAME:nitro` and `us.anthropic.NAME`.
fn bare_name(id: &str) -> &str {
    let name = id.rsplit_once('/').map_or(id, |(_, name)| name);
    let mut name = name.split_once([':', '@']).map_or(name, |(name, _)| name);
    while let Some((prefix, rest)) = name.split_once('.')
        && prefix.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
    {
        name = rest;
    }
    DASHED_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}

fn strip_ending<'a>(name: &'a str, pattern: &str) -> Option<&'a str> {
    let (rest, ending) = name.split_at_checked(name.len().checked_sub(pattern.len())?)?;
    let shape = ending.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    shape.eq(pattern.bytes()).then_some(rest)
}

/// Routers write `claude-sonnet-5-6` as `claude-sonnet-5.6`.
fn is_same_name(one: &str, other: &str) -> bool {
    let plain = |byte: u8| if byte == b'.' { b'-' } else { byte.to_ascii_lowercase() };
    one.bytes().map(plain).eq(other.bytes().map(plain))
}

fn read(row: &str) -> ModelConfig {
    let columns: Vec<&str> = row.split(' ').collect();
    let [_id, window, output, traits, efforts, prices @ ..] = columns.as_slice() else {
        unreachable!("the built-in table is valid")
    };
    let mut config = ModelConfig {
        context_tokens: number(window),
        max_output_tokens: number(output),
        efforts: (*efforts != "-").then(|| efforts.chars().filter_map(effort).collect()),
        prices: Some(prices.iter().map(|tier| price(tier)).collect()),
        ..ModelConfig::default()
    };
    for name in traits.split(',') {
        match name {
            "images" => config.images = Some(true),
            "adaptive" => config.thinking = Some(Thinking::Adaptive),
            "budget" => config.thinking = Some(Thinking::Budget),
            _ => {}
        }
    }
    config
}

fn effort(letter: char) -> Option<Effort> {
    match letter {
        'n' => Some(Effort::None),
        'i' => Some(Effort::Minimal),
        'l' => Some(Effort::Low),
        'm' => Some(Effort::Medium),
        'h' => Some(Effort::High),
        'x' => Some(Effort::Xhigh),
        'M' => Some(Effort::Max),
        _ => None,
    }
}

fn price(tier: &str) -> Price {
    let (above_tokens, rates) = tier.split_once(':').unwrap_or(("0", tier));
    let rates: Vec<Option<f64>> = rates.split('/').map(number).collect();
    let (Some(above_tokens), &[Some(input), Some(output), cache_read, cache_write]) =
        (number(above_tokens), rates.as_slice())
    else {
        unreachable!("the built-in table is valid")
    };
    Price { above_tokens, input, output, cache_read, cache_write }
}

/// None for a dash.
fn number<T: std::str::FromStr>(column: &str) -> Option<T> {
    column.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::price::ASSUMED_PRICE;

    #[test]
    fn a_host_or_a_revision_is_the_same_model_and_a_variant_is_not() {
        for (id, listed) in [
            ("us-gov.anthropic.claude-sonnet-5-6", "claude-sonnet-5-6"),
            ("databricks-claude-sonnet-5-6", "claude-sonnet-5-6"),
            ("claude-sonnet-5-6-20261101[1m]", "claude-sonnet-5-6"),
            ("gemini-3.8-flash-001", "gemini-3.8-flash"),
            ("databricks-gpt-5-mini", "gpt-5-mini"),
        ] {
            assert_eq!(find("", id), Some(find("", listed).unwrap()), "{id}");
        }
        for id in ["claude-sonnet-5-6-mini", "databricks-gpt-5-pro", "gemini-3.8-flash-lite-001", "tiny-gpt-5"] {
            assert_eq!(find("", id), None, "{id}");
        }
    }

    #[test]
    fn every_row_is_sound_and_is_found_by_its_id() {
        let hosts = MODELS.lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']'));
        let mut count = 0;
        for (host, row) in hosts.flat_map(|host| rows(host).map(move |row| (host, row))) {
            let config = read(row);
            assert_eq!(find(host, id_of(row)).as_ref(), Some(&config), "{row}");
            assert!(config.context_tokens > config.max_output_tokens, "{row}");
            let prices = config.prices.unwrap_or_default();
            assert!(prices.iter().all(Price::is_valid), "{row}");
            let first = Price::tier(&prices, 0).unwrap_or_default();
            assert!(first.input <= ASSUMED_PRICE.input && first.output <= ASSUMED_PRICE.output, "{row}");
            count += 1;
        }
        assert_eq!(count, MODELS.lines().filter(|line| line.starts_with(char::is_alphanumeric)).count());
    }
}
