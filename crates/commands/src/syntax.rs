//! Just enough of bash's grammar to find the pipelines of a line, and their stages.

use std::ops::Range;

/// Words that bash takes as its own, though a program of that name may exist.
const BUILT_IN: &str = ". : [ alias bg bind break builtin caller case cd command compgen complete compopt continue coproc \
                        declare dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for \
                        function getopts hash help history if in jobs kill let local logout mapfile popd printf pushd \
                        pwd read readarray readonly return select set shift shopt source suspend test then time times \
                        trap true type typeset ulimit umask unalias unset until wait while";
const MOST_DEPTH: usize = 64;

pub fn is_built_in(word: &str) -> bool {
    BUILT_IN.split(' ').any(|known| known == word)
}

pub struct Pipeline {
    pub stages: Vec<Stage>,
    pub is_negated: bool,
    pub followed_by: Operator,
    /// Inside `$(...)`, `<(...)` or backquotes.
    pub is_substituted: bool,
    /// It, or something that holds it, is followed by `&`.
    pub is_in_background: bool,
}

pub struct Stage {
    pub span: Range<usize>,
    /// As typed, without redirections. A compound command has none.
    pub words: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Background,
    /// A semicolon, a line break or the end.
    Sequence,
}

impl Stage {
    /// The program and its arguments, without the assignments before them.
    pub fn call(&self) -> &[String] {
        let assignments = self.words.iter().take_while(|word| word.contains('=')).count();
        &self.words[assignments..]
    }
}

/// All pipelines, those of one stage too, with inner ones before what holds them. `None` if the line is not understood.
pub fn pipelines(line: &str) -> Option<Vec<Pipeline>> {
    Parser::new(line).whole()
}

struct Parser<'a> {
    line: &'a str,
    at: usize,
    depth: usize,
    substitutions: usize,
    /// The words that end the here-documents which begin after the next line break.
    documents: Vec<String>,
    found: Vec<Pipeline>,
}

impl<'a> Parser<'a> {
    fn new(line: &'a str) -> Self {
        Self { line, at: 0, depth: 0, substitutions: 0, documents: Vec::new(), found: Vec::new() }
    }

    fn whole(mut self) -> Option<Vec<Pipeline>> {
        self.list()?;
        self.rest().is_empty().then_some(self.found)
    }

    /// Pipelines, up to whatever closes the construct that they are in.
    fn list(&mut self) -> Option<()> {
        loop {
            self.skip_lines();
            let closes = matches!(self.next_word(), "}" | "then" | "elif" | "else" | "fi" | "do" | "done" | "esac");
            if closes || self.rest().is_empty() || self.rest().starts_with([')', ';']) {
                return Some(());
            }
            self.nested(Self::pipeline)?;
        }
    }

    fn pipeline(&mut self) -> Option<()> {
        let first_inner = self.found.len();
        let mut is_negated = false;
        while let prefix @ ("!" | "time" | "-p") = self.next_word() {
            is_negated ^= prefix == "!";
            self.at += prefix.len();
            self.skip_blanks();
        }
        let mut stages = vec![self.stage()?];
        while !self.rest().starts_with("||") && (self.take("|&") || self.take("|")) {
            self.skip_lines();
            stages.push(self.stage()?);
        }
        let followed_by = if self.take("&&") {
            Operator::And
        } else if self.take("||") {
            Operator::Or
        } else if self.take("&") {
            Operator::Background
        } else {
            if !self.rest().starts_with(";;") && !self.rest().starts_with(";&") {
                self.take(";");
            }
            Operator::Sequence
        };
        let is_substituted = self.substitutions > 0;
        self.found.push(Pipeline { stages, is_negated, followed_by, is_substituted, is_in_background: false });
        for pipeline in &mut self.found[first_inner..] {
            pipeline.is_in_background |= followed_by == Operator::Background;
        }
        Some(())
    }

    fn stage(&mut self) -> Option<Stage> {
        let start = self.at;
        let is_compound = self.compound()?;
        let mut stage = Stage { span: start..self.at, words: Vec::new() };
        loop {
            self.skip_blanks();
            let rest = self.rest();
            let after_number = rest.trim_start_matches(|character: char| character.is_ascii_digit());
            if rest.starts_with("&>") || (after_number.starts_with(['<', '>']) && !after_number[1..].starts_with('(')) {
                self.at += rest.len() - after_number.len();
                self.redirection()?;
            } else if rest.is_empty() || rest.starts_with([';', '&', '|', ')', '\n']) || is_compound {
                return (!stage.span.is_empty()).then_some(stage);
            } else if self.take("()") {
                self.skip_lines();
                return Some(Stage { span: start..self.nested(Self::stage)?.span.end, words: Vec::new() });
            } else {
                stage.words.push(self.word()?.into());
            }
            stage.span.end = self.at;
        }
    }

    /// Passes over a compound command, and says whether there was one.
    fn compound(&mut self) -> Option<bool> {
        if self.rest().starts_with("((") {
            self.skip_brackets('(', ')')?;
        } else if self.take("(") {
            self.list()?;
            self.expect(")")?;
        } else {
            match self.next_word() {
                "{" | "if" | "while" | "until" => self.clauses()?,
                "for" | "select" => {
                    self.header()?;
                    self.clauses()?;
                }
                "case" => self.case()?,
                "[[" => self.words_until("]]")?,
                "function" => {
                    self.word()?;
                    self.skip_blanks();
                    self.word()?;
                    self.skip_blanks();
                    self.take("()");
                    self.skip_lines();
                    self.nested(Self::stage)?;
                }
                _ => return Some(false),
            }
        }
        Some(true)
    }

    /// Keywords with lists between them, up to the keyword that closes.
    fn clauses(&mut self) -> Option<()> {
        while !matches!(self.word()?, "}" | "fi" | "done") {
            self.list()?;
        }
        Some(())
    }

    /// From `for` up to `do`.
    fn header(&mut self) -> Option<()> {
        self.word()?;
        self.skip_blanks();
        self.nested(Self::stage)?;
        self.take(";");
        self.skip_lines();
        Some(())
    }

    fn case(&mut self) -> Option<()> {
        self.words_until("in")?;
        loop {
            self.skip_lines();
            if self.next_word() == "esac" {
                return self.expect("esac");
            }
            while !self.take(")") {
                if !self.take("|") && !self.take("(") {
                    self.word()?;
                }
                self.skip_blanks();
            }
            self.list()?;
            self.at = self.line.len() - self.rest().trim_start_matches([';', '&']).len();
        }
    }

    /// Operators mean nothing here.
    fn words_until(&mut self, last: &str) -> Option<()> {
        loop {
            self.at = self.line.len() - self.rest().trim_start_matches(ends_word).len();
            if self.word()? == last {
                return Some(());
            }
        }
    }

    fn redirection(&mut self) -> Option<()> {
        const OPERATORS: [&str; 12] = ["<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", "<>", "<", ">"];
        let operator = OPERATORS.into_iter().find(|operator| self.take(operator))?;
        self.skip_blanks();
        let target = self.word()?;
        if matches!(operator, "<<" | "<<-") {
            self.documents.push(target.replace(['\'', '"', '\\'], ""));
        }
        Some(())
    }

    fn word(&mut self) -> Option<&'a str> {
        let start = self.at;
        loop {
            if self.take("<(") || self.take(">(") {
                self.substitution()?;
            } else if self.take("$'") {
                self.skip_escaped_text('\'')?;
            } else if self.take("'") {
                self.at += self.rest().find('\'')? + 1;
            } else if self.take("\"") {
                while !self.take("\"") {
                    self.character_or_expansion()?;
                }
            } else if self.rest().starts_with("=(") {
                self.skip_brackets('(', ')')?;
            } else if self.rest().is_empty() || self.rest().starts_with(ends_word) {
                return (self.at > start).then(|| &self.line[start..self.at]);
            } else {
                self.character_or_expansion()?;
            }
        }
    }

    fn character_or_expansion(&mut self) -> Option<()> {
        if self.rest().starts_with("$((") {
            self.skip_brackets('(', ')')
        } else if self.rest().starts_with("${") {
            self.skip_brackets('{', '}')
        } else if self.take("$(") {
            self.substitution()
        } else if self.take("`") {
            self.backquoted()
        } else {
            self.take("\\");
            self.skip_character()
        }
    }

    fn substitution(&mut self) -> Option<()> {
        self.substitutions += 1;
        self.list()?;
        self.substitutions -= 1;
        self.expect(")")
    }

    fn backquoted(&mut self) -> Option<()> {
        let start = self.at;
        self.skip_escaped_text('`')?;
        // Backslashes follow rules of their own here.
        if !self.line[start..self.at].contains('\\') {
            let mut inner = Parser::new(&self.line[..self.at - 1]);
            inner.at = start;
            inner.substitutions = 1;
            self.found.extend(inner.whole()?);
        }
        Some(())
    }

    /// Up to the bracket that closes the next one to open.
    fn skip_brackets(&mut self, open: char, close: char) -> Option<()> {
        let mut depth = 0;
        for (index, character) in self.rest().char_indices() {
            depth += i32::from(character == open) - i32::from(character == close);
            if character == close && depth == 0 {
                self.at += index + 1;
                return Some(());
            }
        }
        None
    }

    fn skip_escaped_text(&mut self, close: char) -> Option<()> {
        while !self.rest().starts_with(close) {
            self.take("\\");
            self.skip_character()?;
        }
        self.skip_character()
    }

    fn skip_character(&mut self) -> Option<()> {
        self.at += self.rest().chars().next()?.len_utf8();
        Some(())
    }

    /// And a comment.
    fn skip_blanks(&mut self) {
        while self.take(" ") || self.take("\t") || self.take("\\\n") {}
        if self.rest().starts_with('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    /// Blanks, line breaks and the here-documents after them.
    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.take("\n") {
            for last in std::mem::take(&mut self.documents) {
                for line in self.rest().split_inclusive('\n') {
                    self.at += line.len();
                    if line.trim_start_matches('\t').trim_end_matches('\n') == last {
                        break;
                    }
                }
            }
            self.skip_blanks();
        }
    }

    /// Keeps a line of endless brackets from using up the stack.
    fn nested<T>(&mut self, parse: fn(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let parsed = if self.depth > MOST_DEPTH { None } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    /// Without taking it, and without regard to quotes: only for comparing with keywords.
    fn next_word(&self) -> &'a str {
        self.rest().split(ends_word).next().unwrap_or_default()
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        self.take(text).then_some(())
    }

    fn take(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        if is_next {
            self.at += text.len();
        }
        is_next
    }

    fn rest(&self) -> &'a str {
        &self.line[self.at..]
    }
}

fn ends_word(character: char) -> bool {
    " \t\n;&|()<>".contains(character)
}
