//! A group's report: what each task gave, what is not proved, which branches conflict, and the total.

use baton_runtime::phrases::{cost, scores_line, spend};
use baton_runtime::{GroupKind, GroupReport, GroupState, MemberReport, MemberStatus, now};
use maud::{Markup, html};

use super::widgets::{clock, length, pill};
use super::{board, branch};

const MOST_FILES: usize = 5;

pub fn render(report: &GroupReport) -> Markup {
    let group = &report.group;
    html! {
        @if group.state == GroupState::Running {
            p.faint {
                "As of " (clock(now())) ". "
                a href={ "/groups/" (group.id) "/report" } data-stay { "Bring it up to date" }
            }
        }
        section.card #results {
            header {
                h2 { @if group.kind == GroupKind::Backlog { "Branches" } @else { "Attempts" } }
                span.faint { (group.tally()) }
            }
            @for (member, result) in report.rows() { (row(group.kind, member, result)) }
        }
        (not_proved(report))
        (conflicts(report))
        section.card #total {
            header { h2 { "Total" } }
            div.padded.stack { (board::budget(group)) small { (spend(&group.usage)) } }
        }
    }
}

fn row(kind: GroupKind, member: &MemberStatus, result: &MemberReport) -> Markup {
    let task = member.task.as_ref();
    let title = match kind {
        GroupKind::Backlog => member.title.clone(),
        GroupKind::Attempts => task.map(|task| task.model.clone()).unwrap_or_default(),
    };
    let facts = [
        result.size(),
        result.proof(),
        result.scores.as_ref().map(scores_line).unwrap_or_default(),
        board::final_score(member).map(|score| format!("final score {score}")).unwrap_or_default(),
        task.map(|task| format!("{} in {}", cost(&task.status.usage), length(result.time))).unwrap_or_default(),
    ];
    let facts: Vec<String> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    html! {
        div.row.member id={ "result-" (member.name) } {
            (pill(&member.outcome.to_string()))
            div {
                a.titled href=[board::href(member).map(|href| href + "/report")] data-row {
                    strong { (title) } span.meta { span { (member.id) } }
                }
                p.whole { (facts.join(" · ")) }
                @if let Some(delivered) = &result.delivered { (branch::delivered(delivered)) }
            }
        }
    }
}

fn not_proved(report: &GroupReport) -> Markup {
    let doubts = report.doubts();
    html! {
        @if !doubts.is_empty() {
            section.card #doubts {
                header { h2 { "Not proved" } }
                div.padded.stack {
                    @for (doubt, ids) in doubts {
                        div.remark name=(doubt) {
                            h3 { (doubt) }
                            p.delivery {
                                @for id in ids {
                                    a href={ "/tasks/" (id) "/report" } { (id) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn conflicts(report: &GroupReport) -> Markup {
    let found = report.conflicting_files();
    html! {
        @if report.results.iter().filter(|result| result.delivered.is_some()).count() > 1 {
            section.card #conflicts {
                header { h2 { "Conflicts" } }
                div.padded.stack {
                    @for (branches, files) in &found {
                        div.remark name=(files[0]) {
                            h3 {
                                "In " (files[..files.len().min(MOST_FILES)].join(", "))
                                @if files.len() > MOST_FILES { " and " (files.len() - MOST_FILES) " more" }
                            }
                            p.delivery { @for name in branches { code.chip { (name) } } }
                        }
                    }
                    @if let Some(error) = &report.conflicts_error {
                        p { "The branches could not be compared: " (error) }
                    } @else if !report.has_all_conflicts {
                        p.faint { "Many branches change the same files, so not every pair was tried." }
                    } @else if found.is_empty() {
                        p { "None was found between any two branches." }
                    }
                }
            }
        }
    }
}
