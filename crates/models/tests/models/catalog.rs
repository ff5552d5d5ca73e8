//! Presets are checked by looking at their requests. None is sent.

use std::sync::Arc;

use baton_models::{Effort, Pricing, ProviderConfig};
use baton_transcript::Usage;
use serde_json::{Value, json};

use crate::support::*;

fn fields(config: &str, name: &str, effort: Option<Effort>) -> Value {
    let mut body = body(&opened(&Arc::new(catalog(config).resolve(name, effort, &every_key).unwrap())));
    let common = ["model", "stream", "stream_options", "tools", "messages", "input", "system", "instructions"];
    body.as_object_mut().unwrap().retain(|name, _| !common.contains(&name.as_str()));
    body
}

#[test]
fn each_preset_has_its_address_key_and_fields() {
    let cached = json!({"type": "ephemeral"});
    let thinking = json!({"type": "adaptive", "display": "summarized", "block_binding": {"prefix_mismatch_behavior": "drop_block"}});
    let rows = json!([
        ["anthropic/claude-sonnet-5-6", "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1/messages",
            {"max_tokens": 128_000, "thinking": thinking, "output_config": {"effort": "medium"}, "cache_control": cached}],
        ["openai/gpt-6.2-sol", "OPENAI_API_KEY", "https://api.openai.com/v1/responses",
            {"store": false, "include": ["reasoning.encrypted_content"], "max_output_tokens": 128_000,
             "reasoning": {"effort": "medium"}, "prompt_cache_key": "task/main"}],
        ["deepseek/deepseek-v4-pro", "DEEPSEEK_API_KEY", "https://api.deepseek.com/chat/completions", {"max_tokens": 131_072, "reasoning_effort": "high"}],
        ["gemini/gemini-3.8-flash", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions",
            {"max_tokens": 65_536, "reasoning_effort": "medium"}],
        ["openrouter/anthropic/claude-sonnet-5.6", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1/chat/completions",
            {"max_completion_tokens": 128_000, "reasoning": {"effort": "medium"}, "cache_control": {"type": "ephemeral", "ttl": "1h"}}],
        ["qwen/qwen4-max", "DASHSCOPE_API_KEY", "https://dashscope.aliyuncs.com/compatible-mode/v1/chat/completions",
            {"max_tokens": 131_072, "reasoning_effort": "high", "enable_thinking": true}],
        ["glm/glm-5.4", "ZAI_API_KEY", "https://api.z.ai/api/coding/paas/v4/chat/completions",
            {"max_tokens": 131_072, "reasoning_effort": "high", "tool_stream": true, "thinking": {"type": "enabled", "clear_thinking": false}}],
        ["kimi/kimi-k3.1-pro", "MOONSHOT_API_KEY", "https://api.moonshot.ai/v1/chat/completions", {"max_tokens": 131_072, "reasoning_effort": "high"}],
        ["ollama/m", "OLLAMA_API_KEY", "http://localhost:11434/v1/chat/completions", {"reasoning_effort": "medium"}],
        ["llama.cpp/m", "LLAMA_API_KEY", "http://localhost:8080/v1/chat/completions", {"reasoning_effort": "medium"}],
        ["vllm/m", "VLLM_API_KEY", "http://localhost:8000/v1/chat/completions", {"reasoning_effort": "medium"}],
    ]);
    assert_eq!(rows.as_array().unwrap().len(), catalog("").provider_names().count());
    for row in rows.as_array().unwrap() {
        let (name, hosted) = (row[0].as_str().unwrap(), row[2].as_str().unwrap().starts_with("https"));
        let env = |variable: &str| (row[1] == variable).then(|| format!("{KEY}\r\n"));
        let model = Arc::new(catalog("").resolve(name, None, &env).unwrap());
        let request = opened(&model).request();
        assert_eq!(row[2], request.url());
        assert_eq!(request.headers()["authorization"], format!("Bearer {KEY}"));
        assert_eq!(body(&opened(&model))["model"], name.split_once('/').unwrap().1);
        assert_eq!(fields("", name, Some(Effort::Medium)), row[3], "{name}");
        assert_eq!(catalog("").default_model(&env), hosted.then(|| name.into()));
        assert_eq!(catalog("").resolve(name, None, &|_| None).is_err(), hosted);
        assert!(!format!("{model:?} {:?}", request.headers()).contains(KEY));
    }
}

#[test]
fn each_format_declares_its_prompt_and_tools() {
    let (schema, go) = (tool("read").schema, json!({"role": "user", "content": "Go."}));
    assert_eq!(
        body(&opened(&model("chat", ""))),
        json!({
            "model": "m", "stream": true, "stream_options": {"include_usage": true},
            "tools": [{"type": "function", "function": {"name": "read", "description": "Reads.", "parameters": schema}}],
            "messages": [{"role": "system", "content": "Be brief."}, go],
        })
    );
    assert_eq!(
        body(&opened(&model("responses", ""))),
        json!({
            "model": "m", "stream": true, "store": false, "include": ["reasoning.encrypted_content"], "prompt_cache_key": "task/main",
            "tools": [{"type": "function", "name": "read", "description": "Reads.", "parameters": schema, "strict": false}],
            "instructions": "Be brief.", "input": [go],
        })
    );
    assert_eq!(
        body(&opened(&model("anthropic", ""))),
        json!({
            "model": "m", "stream": true, "max_tokens": 16_384, "cache_control": {"type": "ephemeral"},
            "tools": [{"name": "read", "description": "Reads.", "input_schema": schema}],
            "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}], "messages": [go],
        })
    );
}

#[test]
fn only_anthropic_itself_gets_the_newest_features() {
    let hosted = opened(&resolve("", "anthropic/claude-opus-5-6"));
    assert_eq!(hosted.request().headers()["anthropic-version"], "2026-10-21");
    assert_eq!(hosted.request().headers()["anthropic-beta"], "thinking-binding-controls-2026-08-01");
    assert_eq!(body(&hosted)["tools"][0]["eager_input_streaming"], true);
    let compatible = opened(&model("anthropic", "cache_control_for = []\nheaders.x-team = 'blue'"));
    let request = compatible.request();
    assert_eq!(
        ["anthropic-version", "x-api-key", "x-team"].map(|name| &request.headers()[name]),
        ["2023-06-01", KEY, "blue"]
    );
    assert!(
        !request.headers().contains_key("anthropic-beta") && !body(&compatible).to_string().contains("cache_control")
    );
}

#[test]
fn effort_becomes_what_the_model_accepts() {
    for (name, effort, place, expected) in [
        ("gemini/gemini-4-argon", Some(Effort::Max), "/reasoning_effort", json!("high")),
        ("openai/gpt-6.2-sol", Some(Effort::None), "/reasoning/effort", json!("low")),
        ("openai/gpt-6-luna", Some(Effort::None), "/reasoning", json!({"effort": "none"})),
        ("openai/gpt-6.2-sol", None, "/reasoning", json!(null)),
        (
            "anthropic/claude-haiku-4-5",
            Some(Effort::High),
            "/thinking",
            json!({"type": "enabled", "budget_tokens": 8192}),
        ),
        ("anthropic/unlisted", Some(Effort::None), "/thinking", json!({"type": "disabled"})),
        ("anthropic/unlisted", Some(Effort::Minimal), "/output_config/effort", json!("low")),
        ("anthropic/unlisted", None, "/thinking", json!(null)),
    ] {
        assert_eq!(fields("", name, effort).pointer(place).unwrap_or(&Value::Null), &expected, "{name} at {effort:?}");
    }
}

#[test]
fn costs_follow_tiers_and_the_cache() {
    let own = "[models.'gpt-6.2-sol']\nprices = [{ input = 1, output = 3 }]";
    for (config, name, [input_tokens, cached_tokens, cache_write_tokens, output_tokens], micros) in [
        ("", "anthropic/claude-sonnet-5-6", [1000, 700, 200, 50], 200 + 70 + 500 + 500),
        ("", "openrouter/anthropic/claude-sonnet-5.6", [1000, 700, 200, 50], 200 + 70 + 800 + 500),
        ("", "openai/gpt-6.2-sol", [272_000, 0, 0, 10], 544_100),
        ("", "openai/gpt-6.2-sol", [272_001, 0, 0, 10], 1_088_154),
        ("", "deepseek/deepseek-flash", [1, 0, 0, 0], 1),
        (own, "openai/gpt-6.2-sol", [300_000, 500, 0, 10], 300_030),
    ] {
        let usage = Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens };
        let charge = resolve(config, name).charge(usage);
        assert_eq!((charge.cost_micros, charge.is_upper_bound), (micros, false), "{name}");
    }
}

#[test]
fn only_a_local_model_with_no_known_price_is_free() {
    let loopback = provider("chat", "http://127.0.0.1:1");
    for (config, name, pricing, micros) in [
        ("", "openai/unlisted", Pricing::Assumed, 210),
        ("", "qwen/qwen4-max", Pricing::Assumed, 210),
        ("", "openai/gpt-6.2-sol-turbo", Pricing::Assumed, 210),
        ("", "openai/gpt-oss-120b", Pricing::Assumed, 210),
        ("", "openrouter/openai/gpt-oss-120b", Pricing::Known, 1),
        ("", "ollama/glm-5.4", Pricing::Free, 0),
        (&loopback, "test/m", Pricing::Free, 0),
        (&loopback, "test/claude-sonnet-5-6", Pricing::Known, 12),
    ] {
        let model = resolve(config, name);
        let charge = model.charge(Usage { input_tokens: 1, output_tokens: 1, ..Usage::default() });
        assert_eq!((model.pricing(), charge.cost_micros), (pricing, micros), "{name}");
        assert_eq!(charge.is_upper_bound, pricing == Pricing::Assumed);
    }
}

#[test]
fn dated_ids_and_routers_prefixes_find_their_row() {
    for (id, input_price) in [
        ("claude-haiku-4-5-20251001", 1.0),
        ("claude-haiku-4-5@20251001", 1.0),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 1.0),
        ("~anthropic/Claude-Haiku-4.5:nitro", 1.0),
        ("azure/gpt-4o-2024-11-20", 2.5),
        ("gpt-4o-2024-05-13", 5.0),
        ("deepseek-v4-pro-0813", 1.32),
    ] {
        assert_eq!(resolve("", &format!("openai/{id}")).price(0).input, input_price, "{id}");
    }
}

#[test]
fn the_usual_variables_name_the_address_unless_the_configuration_does() {
    let address = |config: &str, name: &str, value: &str| {
        let variable = format!("{}_BASE_URL", name.to_uppercase());
        let env = |asked: &str| (asked == variable).then(|| value.into()).or_else(|| every_key(asked));
        catalog(config).resolve(&format!("{name}/m"), None, &env).map(|model| model.address())
    };
    let gateway = format!("https://me:pass@gateway.invalid/{KEY}/?key=1");
    assert_eq!(address("", "anthropic", &gateway).unwrap(), "https://gateway.invalid/[key withheld]/v1/messages");
    assert_eq!(address("", "openai", "http://gateway.invalid/v1").unwrap(), "http://gateway.invalid/v1/responses");
    assert_eq!(address("", "openai", " ").unwrap(), "https://api.openai.com/v1/responses");
    let own = "[providers.openai]\nbase_url = 'https://own.invalid'";
    assert_eq!(address(own, "openai", &gateway).unwrap(), "https://own.invalid/responses");
    assert!(address("", "openai", "gateway").unwrap_err().to_string().contains("OPENAI_BASE_URL must be"));
}

#[test]
fn a_task_of_format_1_keeps_its_requests_and_gets_todays_prices() {
    let five_minutes = json!({"type": "ephemeral"});
    for (name, place, then) in [
        ("anthropic/claude-opus-4-8", "/max_tokens", json!(16_384)),
        ("anthropic/claude-haiku-4-5-20251001", "/thinking/type", json!("adaptive")),
        ("anthropic/claude-haiku-4-5", "/cache_control", five_minutes.clone()),
        ("openrouter/anthropic/claude-sonnet-5.6", "/cache_control", five_minutes),
        ("openrouter/~anthropic/claude-sonnet-latest", "/cache_control", json!(null)),
        ("openai/gpt-6.2-sol", "/reasoning/summary", json!("auto")),
    ] {
        let model = Arc::new(catalog("").for_format_1().resolve(name, Some(Effort::High), &every_key).unwrap());
        assert_eq!(body(&opened(&model)).pointer(place).unwrap_or(&Value::Null), &then, "{name}");
        assert_ne!(fields("", name, Some(Effort::High)).pointer(place).unwrap_or(&Value::Null), &then, "{name}");
        assert_eq!(model.pricing(), Pricing::Known);
    }
}

#[test]
fn the_users_tables_are_laid_over_the_built_in_ones() {
    let narrow = "[providers.openai]\ncontext_tokens = 100_000\napi_key_env = 'OTHER_KEY'\n";
    let own = format!(
        "{narrow}[models.'openai/gpt-6.2-sol']\ncontext_tokens = 50_000\n[models.'gpt-6.2-sol']\ncontext_tokens = 9\nmax_output_tokens = 1000"
    );
    for (config, tokens) in [("", 272_000), (narrow, 75_000), (&own, 49_000)] {
        assert_eq!(resolve(config, "openai/gpt-6.2-sol").context_tokens(), tokens);
    }
    assert!(
        ["OPENAI_API_KEY", "OTHER_KEY"].iter().all(|name| catalog(narrow).key_variables().contains(&name.to_string()))
    );
    assert_eq!(catalog("").default_model(&every_key).unwrap(), "anthropic/claude-sonnet-5-6");
    let thinking = &fields("[models.'glm-5.4']\nbody.thinking.type = 'disabled'", "glm/glm-5.4", None)["thinking"];
    assert_eq!(thinking, &json!({"type": "disabled", "clear_thinking": false}));
    let conversation = opened(&resolve(&provider("chat", "http://127.0.0.1:1/v1/?version=2"), "test/m"));
    assert_eq!(conversation.request().url(), "http://127.0.0.1:1/v1/chat/completions?version=2");
}

#[test]
fn mistakes_get_one_clear_line() {
    for (config, name, says) in [
        ("", "gpt-6", "not PROVIDER/MODEL"),
        ("", "ollama/", "not PROVIDER/MODEL"),
        ("", "ollama/a\nb", "not PROVIDER/MODEL"),
        ("", "acme/m", "no provider \"acme\"; use one of anthropic, openai"),
        ("", "openai/m", "set OPENAI_API_KEY"),
        ("[providers.own]", "own/m", "no base_url"),
        ("[providers.own]\nbase_url = 'localhost:80'", "own/m", "starts with http://"),
        ("[providers.ollama]\nheaders.a = \"b\\nc\"", "ollama/m", "the header \"a\""),
        ("[models.m]\nmax_output_tokens = 40_000", "ollama/m", "must be above max_output_tokens"),
        ("[models.m]\nprices = [{ input = -1, output = 1 }]", "ollama/m", "not negative"),
    ] {
        let line = catalog(config).resolve(name, None, &|_| Some(" ".into())).unwrap_err().to_string();
        assert!(line.contains(says) && !line.contains('\n'), "{line}");
    }
    assert!(toml::from_str::<ProviderConfig>("base_uri = ''").unwrap_err().to_string().contains("base_uri"));
}
