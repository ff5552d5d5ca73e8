//! What a model name that was written for another program means at a task's provider.

use crate::catalog::Catalog;
use crate::table;

impl Catalog {
    /// The model that `name` stands for at the provider of `model`, as `PROVIDER/MODEL`. It may be an id, or a family
    /// such as `sonnet`. None unless the provider is known to have it.
    pub fn sibling(&self, model: &str, name: &str) -> Option<String> {
        let (provider, id) = model.split_once('/')?;
        let name = name.strip_prefix(&format!("{provider}/")).unwrap_or(name);
        let in_full = |id: &str| format!("{provider}/{id}");
        if self.describes(&in_full(name)) {
            return Some(in_full(name));
        }
        // The table's rows hold at any host, so they show only what a maker's own service has.
        let maker = maker_of(id);
        if maker_of(&self.provider(provider)?.default_model?) != maker {
            return None;
        }
        let family = format!("{maker}-{}-", name.to_ascii_lowercase());
        if id.starts_with(&family) {
            return Some(model.into());
        }
        let is_listed = maker_of(name) == maker && table::find("", name).is_some();
        if is_listed { Some(in_full(name)) } else { table::newest(&family).map(in_full) }
    }
}

fn maker_of(id: &str) -> &str {
    id.split_once('-').map_or(id, |(maker, _)| maker)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ModelConfig;

    #[test]
    fn a_name_means_a_model_of_the_same_provider_or_nothing() {
        let catalog = Catalog::new([].into(), [("ollama/small".to_string(), ModelConfig::default())].into());
        let claude = "anthropic/claude-sonnet-5-5";
        for (model, name, meant) in [
            (claude, "Sonnet", Some(claude)),
            (claude, "haiku", Some("anthropic/claude-haiku-5-5")),
            (claude, "anthropic/claude-opus-4-8", Some("anthropic/claude-opus-4-8")),
            (claude, "claude-2", None),
            (claude, "inherit", None),
            (claude, "gpt-6.2-sol", None),
            (claude, "ollama/small", None),
            ("anthropic/deepseek-v4-pro", "haiku", None),
            ("openai/gpt-6.2-sol", "claude-opus-4-8", None),
            ("openai/gpt-6.2-sol", "sonnet", None),
            ("ollama/large", "small", Some("ollama/small")),
            ("ollama/large", "sonnet", None),
        ] {
            assert_eq!(catalog.sibling(model, name).as_deref(), meant, "{name} beside {model}");
        }
    }
}
