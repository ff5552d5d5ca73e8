//! As much of GitHub's GraphQL API as Baton's `gh` commands ask for. A repository is the bare one at `OWNER/trees.git`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::words::*;

/// The one host that `gh` speaks plain HTTP to.
pub const HOST: &str = "github.localhost";

#[derive(Clone)]
pub struct GitHub {
    /// To be given as the proxy, so that no request can go anywhere else.
    pub address: String,
    folder: PathBuf,
    pulls: Arc<Mutex<Vec<Value>>>,
}

impl GitHub {
    pub fn serve(folder: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let github = Self { address, folder, pulls: Arc::default() };
        let server = github.clone();
        std::thread::spawn(move || listener.incoming().for_each(|stream| _ = server.answer(&stream.unwrap())));
        github
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.pulls.lock().unwrap().clone()
    }

    pub fn merge_all(&self) {
        for pull in self.pulls.lock().unwrap().iter_mut() {
            pull["state"] = json!("MERGED");
        }
    }

    fn answer(&self, mut stream: &TcpStream) -> Option<()> {
        let mut reader = BufReader::new(stream);
        let lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let head: Vec<String> = lines.collect();
        let mut body = vec![0; head.iter().find_map(|line| line.strip_prefix("Content-Length: "))?.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        let request: Value = serde_json::from_slice(&body).ok()?;
        let answer = match self.resolve(request["query"].as_str()?, &request["variables"]) {
            Ok(data) => json!({"data": data}),
            Err(message) => json!({"errors": [{"message": message}]}),
        };
        write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: application/json\r\n\r\n{answer}").ok()
    }

    fn resolve(&self, query: &str, variables: &Value) -> Result<Value, &'static str> {
        if query.contains("createPullRequest") {
            return Ok(json!({"createPullRequest": {"pullRequest": self.create(&variables["input"])?}}));
        }
        let owner = &variables["owner"];
        let mut pulls = self.pulls();
        if let Some(number) = variables["pr_number"].as_u64() {
            return Ok(json!({"repository": {"pullRequest": pulls[number as usize - 1]}}));
        }
        pulls.retain(|pull| pull["state"] == "OPEN");
        pulls.retain(|pull| pull["repositoryId"] == *owner && pull["headRefName"] == variables["headRefName"]);
        Ok(json!({"repository": {
            "id": owner,
            "name": "trees",
            "owner": {"login": owner},
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "trunk"},
            "pullRequests": {"nodes": pulls},
        }}))
    }

    fn create(&self, input: &Value) -> Result<Value, &'static str> {
        let [into, base, head] = ["repositoryId", "baseRefName", "headRefName"].map(|key| input[key].as_str().unwrap());
        let (owner, head) = head.split_once(':').unwrap_or((into, head));
        let base_tip = self.tip(into, base).ok_or("Base ref must be a branch")?;
        if self.tip(owner, head).ok_or("Head ref must be a branch")? == base_tip {
            return Err("No commits between the branches");
        }
        let mut pulls = self.pulls.lock().unwrap();
        let mut pull = input.clone();
        pull["url"] = json!(format!("http://{HOST}/{into}/trees/pull/{}", pulls.len() + 1));
        pull["state"] = json!("OPEN");
        pull["headRefName"] = json!(head);
        pull["headRepositoryOwner"] = json!({"login": owner});
        pull["isCrossRepository"] = json!(owner != into);
        pulls.push(pull.clone());
        Ok(pull)
    }

    fn tip(&self, owner: &str, branch: &str) -> Option<Vec<u8>> {
        let mut git = Command::new("git");
        git.current_dir(self.folder.join(owner).join("trees.git"));
        let output = git.args(["show-ref", "--verify", "--hash", &format!("refs/heads/{branch}")]).output().unwrap();
        output.status.success().then_some(output.stdout)
    }
}
