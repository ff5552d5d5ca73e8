//! Headless Chromium, driven over WebDriver.

use std::process::{Command, Stdio};

use crate::rig::{Process, Rig};
use crate::served::{http, json_of};
use crate::words::*;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars";
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Chromium<'a> {
    rig: &'a Rig,
    session: String,
    _driver: Process<'a>,
}

impl<'a> Chromium<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        let driver = rig.spawn(Command::new("chromedriver").arg("--port=0").stdin(Stdio::null()));
        let port =
            || Some(driver.printed().stdout.split_once("successfully on port ")?.1.split_once('.')?.0.to_string());
        rig.until(|| port().is_some());
        // Chromium does not start as root with its own sandbox on.
        let flags = FLAGS.split(' ').chain(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let options =
            json!({"goog:chromeOptions": {"args": Vec::from_iter(flags)}, "goog:loggingPrefs": {"browser": "ALL"}});
        let mut browser =
            Self { rig, session: format!("http://127.0.0.1:{}/session", port().unwrap()), _driver: driver };
        let session = browser.call("", json!({"capabilities": {"alwaysMatch": options}})).unwrap();
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.resize(1440, 900);
        browser
    }

    fn call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let response = http("POST", &format!("{}{path}", self.session), &[], &body.to_string()).unwrap();
        let (is_done, value) = (response.status().is_success(), json_of(response)["value"].take());
        if is_done { Ok(value) } else { Err(value) }
    }

    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({"cmd": command, "params": parameters})).unwrap()
    }

    pub fn resize(&self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({"url": url})).unwrap();
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).unwrap()
    }

    /// Waits until the element is there to act on, as a person would.
    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: &Value) {
        let attempt = || {
            let found = self.call("/element", json!({"using": "css selector", "value": selector}))?;
            self.call(&format!("/element/{}/{action}", found[ELEMENT].as_str().unwrap()), body.clone())
        };
        self.rig.until(|| attempt().is_ok());
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(selector, "click", &json!({}));
    }

    #[track_caller]
    pub fn write(&self, selector: &str, text: &str) {
        self.act(selector, "value", &json!({"text": text}));
    }

    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        let shown = format!("[...document.querySelectorAll({selector:?})].filter(it => it.checkVisibility())");
        let test = format!("{shown}.some(it => it.textContent.includes({text:?}))");
        self.rig.until(|| self.evaluate(&test) == true);
    }

    /// Uncaught errors and breaches of the content security policy.
    pub fn faults(&self) -> Vec<Value> {
        let log = self.call("/se/log", json!({"type": "browser"})).unwrap();
        let is_fault = |entry: &&Value| entry["source"] != "network" && entry["level"] == "SEVERE";
        log.as_array().unwrap().iter().filter(is_fault).cloned().collect()
    }
}

impl Drop for Chromium<'_> {
    fn drop(&mut self) {
        if let Err(error) = http("DELETE", &self.session, &[], "") {
            eprintln!("the browser did not close: {error}");
        }
    }
}
