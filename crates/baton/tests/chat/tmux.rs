//! A shell in a tmux server of the test's own.

use crate::rig::Rig;

pub struct Tmux<'a>(&'a Rig);

impl<'a> Tmux<'a> {
    /// `command` may use `baton`.
    pub fn running(rig: &'a Rig, command: &str) -> Self {
        let (tmux, binary) = (Self(rig), env!("CARGO_BIN_EXE_baton"));
        let script = format!("baton() {{ '{binary}' \"$@\"; }}\n{command}\necho \"exit $?\"; stty -a; read -r _");
        rig.write("../terminal.sh", script);
        tmux.tmux("new-session -d -x 80 -y 40 sh ../terminal.sh");
        tmux
    }

    fn tmux(&self, arguments: &str) -> String {
        self.0.shell(&format!("LANG=C.UTF-8 tmux -f /dev/null -S ../tmux.sock {arguments}"))
    }

    /// Keys by tmux's names, such as `Enter` and `C-c`.
    pub fn press(&self, keys: &str) {
        self.tmux(&format!("send-keys {keys}"));
    }

    pub fn write(&self, text: &str) {
        self.insert(text, "");
    }

    pub fn paste(&self, text: &str) {
        self.insert(text, "-p");
    }

    fn insert(&self, text: &str, options: &str) {
        self.0.write("../typed", text);
        self.tmux(&format!("load-buffer ../typed \\; paste-buffer {options}"));
    }

    pub fn enter(&self, line: &str) {
        self.write(&format!("{line}\n"));
    }

    pub fn text(&self) -> String {
        self.tmux("capture-pane -p -S -")
    }

    pub fn styled_text(&self) -> String {
        self.tmux("capture-pane -p -e -S -")
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        self.0.until(|| self.text().contains(text));
    }

    /// Waits until the last line on the screen is the prompt, with this after it.
    #[track_caller]
    pub fn prompts(&self, text: &str) {
        self.0
            .until(|| self.text().trim_end().lines().last().is_some_and(|line| line.starts_with(&format!("› {text}"))));
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        let tmux = |verb: &[&str]| {
            std::process::Command::new("tmux").arg("-S").arg(self.0.root.path().join("tmux.sock")).args(verb).output()
        };
        // The harness shows this only for a test that fails.
        _ = tmux(&["capture-pane", "-p", "-S", "-"])
            .map(|screen| println!("{}", String::from_utf8_lossy(&screen.stdout)));
        _ = tmux(&["kill-server"]);
    }
}
