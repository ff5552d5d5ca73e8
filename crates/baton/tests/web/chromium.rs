//! Headless Chromium, driven over WebDriver.

use std::process::{Command, Stdio};

use crate::rig::{Process, Rig};
use crate::served::{Served, http, json_of};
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

    /// Opens a path with the token, and waits until it is drawn.
    #[track_caller]
    pub fn visit(&self, server: &Served<'_>, path: &str) {
        let joint = if path.contains('?') { '&' } else { '?' };
        self.open(&format!("{}{path}{joint}token={}", server.origin, server.token));
        self.sees("#nav", "Inbox");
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

    /// Types into whatever has the focus.
    pub fn press(&self, keys: &str) {
        self.write(":focus, body:not(:focus-within)", keys);
    }

    #[track_caller]
    pub fn until(&self, condition: &str) {
        self.rig.until(|| self.evaluate(&format!("!!({condition})")) == true);
    }

    /// Waits until a field holds just this.
    #[track_caller]
    pub fn holds(&self, selector: &str, text: &str) {
        self.until(&format!("document.querySelector({selector:?})?.value === {}", json!(text)));
    }

    pub fn count(&self, selector: &str) -> Value {
        self.evaluate(&format!("document.querySelectorAll({selector:?}).length"))
    }

    /// The middle of an element, in whole pixels from the window's corner.
    #[track_caller]
    pub fn place_of(&self, selector: &str) -> [i64; 2] {
        let element = format!("document.querySelector({selector:?})");
        self.until(&element);
        let middle = "(it => [it.x + it.width / 2, it.y + it.height / 2].map(Math.round))";
        serde_json::from_value(self.evaluate(&format!("{middle}({element}.getBoundingClientRect())"))).unwrap()
    }

    #[track_caller]
    pub fn is_still_at(&self, selector: &str, place: [i64; 2]) {
        let now = self.place_of(selector);
        assert!((0..2).all(|axis| now[axis].abs_diff(place[axis]) <= 1), "{selector} went from {place:?} to {now:?}");
    }

    /// Rests the pointer on an element, and gives the place.
    #[track_caller]
    pub fn aim_at(&self, selector: &str) -> [i64; 2] {
        let [x, y] = self.place_of(selector);
        self.devtools("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": x, "y": y}));
        [x, y]
    }

    /// Clicks whatever is there. The second click of a double one has the `number` 2.
    pub fn click_at(&self, [x, y]: [i64; 2], number: u32) {
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": number});
            self.devtools("Input.dispatchMouseEvent", event);
        }
    }

    #[track_caller]
    pub fn confirm(&self) {
        self.rig.until(|| self.call("/alert/accept", json!({})).is_ok());
    }

    /// Holds back each POST of the page until `release()` is evaluated. `posts` counts them.
    pub fn hold_posts(&self) {
        self.evaluate(
            "(plain => { const gate = new Promise(open => window.release = open); window.posts = 0; \
             window.fetch = async (url, how) => { if (how?.method === 'POST') { posts++; await gate } \
             return plain(url, how) } })(fetch)",
        );
    }

    /// The window as a PNG, in base 64.
    pub fn screenshot(&self) -> String {
        self.devtools("Page.captureScreenshot", json!({}))["data"].as_str().unwrap().into()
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
