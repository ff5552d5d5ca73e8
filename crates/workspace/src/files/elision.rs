//! Finds a comment such as `// ... rest unchanged` that a model wrote in place of a file's content.

use std::collections::HashSet;

const OPENERS: &[&str] = &["{/*", "<!--", "/*", "//", "--", "(*", "# ", "#.", ";", "%"];
const MOST_WORDS: usize = 14;

/// Words for what was there before.
const EARLIER: &str = "rest remainder remaining existing previous original other everything";
/// Words that say that it was not written out.
const LEFT_OUT: &str = "unchanged unmodified untouched same omitted elided truncated brevity before here";
const CODE: &str = "code implementation function functions method methods class classes imports tests component \
                    module definitions config configuration routes styles sections logic";
const FILLERS: &str = "the of this your all else and is are as for in remain remains stay stays keep kept left goes go \
                       file content contents lines body document script above below exactly";

/// The first such line that is new in `new`, provided that lines of `old` would be lost.
pub fn find<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let mut suspects =
        new.lines().map(str::trim).filter(|line| remark_in(line).is_some_and(stands_for_text)).peekable();
    suspects.peek()?;
    let old_lines: HashSet<&str> = old.lines().map(str::trim).collect();
    let new_lines: HashSet<&str> = new.lines().map(str::trim).collect();
    old_lines.difference(&new_lines).find(|lost| !lost.is_empty())?;
    suspects.find(|line| !old_lines.contains(line))
}

/// The words of a line that is only a comment or an aside, or of a comment that is a block's whole body.
fn remark_in(line: &str) -> Option<&str> {
    if let Some((_, body)) = line.split_once("{ /*") {
        return body.split_once("*/ }").map(|(comment, _)| comment);
    }
    if let Some(comment) = OPENERS.iter().find_map(|opener| line.strip_prefix(opener)) {
        return Some(comment);
    }
    // The space and the lack of commas tell these from code such as `...rest` and `[first, ...rest]`.
    let aside = line.strip_prefix(['[', '(']).and_then(|rest| rest.strip_suffix([']', ')']));
    let aside = aside.filter(|aside| aside.contains(' ') && !aside.contains(','));
    aside.or((line.starts_with("... ") || line.starts_with('…')).then_some(line))
}

fn stands_for_text(remark: &str) -> bool {
    let remark = remark.to_lowercase().replace('…', "...");
    let remark = remark.trim_matches(|letter: char| !letter.is_alphanumeric() && letter != '.');
    let words: Vec<&str> = remark.split(|letter: char| !letter.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    if words.is_empty() || words.len() > MOST_WORDS {
        return false;
    }
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let has = |list: &str| words.iter().any(|word| is_in(list, word));
    let says_nothing_else =
        words.iter().all(|word| [EARLIER, LEFT_OUT, CODE, FILLERS].iter().any(|list| is_in(list, word)));
    if remark.starts_with("..") {
        return has(EARLIER) || has(LEFT_OUT);
    }
    if says_nothing_else && !has(EARLIER) {
        // "Imports go here" is a heading, and "imports unchanged" is not.
        return words.iter().any(|word| is_in(LEFT_OUT, word) && !is_in("here before same", word))
            || remark.contains("as before");
    }
    let leaves_out = has(LEFT_OUT) || remark.ends_with("...");
    if says_nothing_else {
        return leaves_out || remark.starts_with("rest of");
    }
    let subject = words.iter().find(|word| !is_in(FILLERS, word));
    leaves_out && has(CODE) && subject.is_some_and(|word| is_in(EARLIER, word))
}
