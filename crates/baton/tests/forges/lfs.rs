//! A branch in a repository that uses the real Git LFS.

use crate::rig::Rig;
use crate::words::*;

#[test]
#[ignore = "needs git-lfs"]
fn a_new_file_is_checked_and_pushed_and_one_that_was_never_fetched_stays_a_pointer() {
    let rig = Rig::new(lead([write("new.bin", "ripe\n").and(claim())]));
    rig.configure("pull_request = 'true'");
    rig.shell("git lfs install; git lfs track '*.bin'; echo heavy > old.bin; git add .");
    rig.shell("git -c user.name=Test -c user.email=test@example.invalid commit -qm More");
    rig.shell("GIT_LFS_SKIP_SMUDGE=1 git clone -q file://$PWD ../clone");
    rig.run("-C ../clone --branch fix --pr --no-review --check 'grep ripe new.bin && grep oid old.bin'").exits(0);
    assert_has(&rig.shell("git cat-file blob fix:new.bin"), &["oid sha256:"]);
    assert_eq!(rig.shell("git switch -q fix; cat new.bin old.bin"), "ripe\nheavy\n");
}
