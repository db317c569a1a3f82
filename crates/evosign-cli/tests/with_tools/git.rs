//! Commits and tags, through the real `git`.

use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::witnesses::ENROLL;

/// The start of each script. Ada has `my.key`, and the working folder is her repository.
/// `commit SUBJECT` signs an empty commit, and `audit` takes the team's keys.
pub(crate) const REPOSITORY: &str = r#"
    evosign trust add team.pub my.pub --name 'Ada <ada@example.org>' >&2
    team=$PWD/team.pub
    git config --global user.name Ada; git config --global user.email ada@example.org
    git init -q -b main $INIT repo; cd repo
    evosign git setup -k ../my.key -p ../team.pub >&2
    commit() { git commit -q --allow-empty -S -m "$@"; }
    audit() { evosign git audit -p $team "$@"; }
"#;

fn in_repository(sandbox: &Sandbox, script: &str) -> String {
    sandbox.script(&format!("{REPOSITORY}{script}"))
}

/// Each commit's subject and status, from the oldest on.
fn standings(report: &str) -> Vec<String> {
    let report: Value = report.parse().unwrap();
    let words = |it: &Value| format!("{} {}", it["subject"], it["status"]).replace('"', "");
    report["commits"].as_array().unwrap().iter().rev().map(words).collect()
}

pub(crate) fn exactly_the_thiefs_commits_fail() {
    for init in ["", "--object-format=sha256"] {
        let sandbox = Sandbox::with_key("");
        let report = sandbox.script(&format!(
            r#"INIT={init}; {REPOSITORY}
            evosign keygen -o ../bob >&2; evosign trust add $team ../bob.pub --name 'Bob <bob@example.org>' >&2
            as_bob() {{ git -c user.email=bob@example.org -c user.signingKey=../bob.key "$@"; }}
            commit first; git tag -s -m release v1
            git checkout -qb side; as_bob commit -q --allow-empty -S -m bobs
            git checkout -q main; commit second; git merge -q -S --verify-signatures -m merge side

            cp ../my.key ../thief.key; cp ../my.journal ../off-host.journal
            export GIT_COMMITTER_DATE='2020-01-01 12:00' GIT_AUTHOR_DATE='2020-01-01 12:00'
            git checkout -qb thief; git commit -q --allow-empty -S../thief.key -m backdated
            git tag -u ../thief.key -m release v0.9
            unset GIT_COMMITTER_DATE GIT_AUTHOR_DATE
            as_bob commit -q --allow-empty -S -m later
            audit >&2

            period=$(($(tail -n 1 ../off-host.journal | cut -f 1) + 1))
            evosign trust stolen $team ada@example.org $period >&2
            [ "$(git log --format=%G? --topo-order | tr -d '\n')" = GRGGGG ]
            git verify-commit main; git verify-tag v1; audit main >&2
            git log -1 --show-signature main | grep -q 'good signature of Ada'
            [ "$(git log -1 --format='%GS %GT' side)" = 'Bob <bob@example.org> fully' ]
            fails 1 STOLEN git verify-commit thief~; fails 1 STOLEN git verify-tag v0.9
            git checkout -q main; fails 128 '' git merge --verify-signatures thief~
            fails 1 '1 of 6 commits failed' audit thief
            audit --json thief || true"#
        ));
        let mut found = standings(&report);
        found.sort();
        let expected = [
            "backdated stolen",
            "bobs good",
            "first good",
            "later good",
            "merge good",
            "second good",
        ];
        assert_eq!(found, expected);
        let journal = sandbox.text("my.journal");
        let names = journal.lines().map(|line| line.split('\t').nth(2).unwrap());
        assert!(names.eq([
            "git/commit first",
            "git/tag v1",
            "git/commit second",
            "git/commit merge"
        ]));
    }
}

pub(crate) fn every_standing_is_told_apart() {
    let report = in_repository(
        &Sandbox::with_key(""),
        r#"rewrite() { git update-ref HEAD $(git cat-file commit HEAD | sed "$1" | git hash-object -t commit -w --stdin); }
        commit good
        commit text; rewrite 's/^text$/changed/'
        commit respelled; rewrite 's/^ -----END/ \n&/'
        GIT_COMMITTER_EMAIL=bob@example.org commit impersonating
        evosign keygen -o ../stranger >&2; commit stranger -S../stranger.key
        git commit -q --allow-empty -m plain

        ssh-keygen -q -t ed25519 -N '' -f ../id; echo "ada@example.org $(cat ../id.pub)" > ../allowed
        git config gpg.ssh.allowedSignersFile ../allowed
        git -c gpg.format=ssh commit -q --allow-empty -S../id -m ssh; git verify-commit HEAD
        export GNUPGHOME=$PWD/../gpg; mkdir -m 700 $GNUPGHOME; trap 'gpgconf --kill all' EXIT
        gpg -q --batch --passphrase '' --quick-gen-key ada@example.org ed25519
        git -c gpg.format=openpgp commit -q --allow-empty -Sada@example.org -m gpg; git verify-commit HEAD

        commit late; evosign trust retire $team Ada 4 >&2
        [ "$(git log --reverse --format=%G? | tr -d '\n')" = GBBBENGGY ]
        audit --json || true"#,
    );
    let expected = [
        "good good",
        "changed bad",
        "respelled bad",
        "impersonating wrong-address",
        "stranger unknown-key",
        "plain unsigned",
        "ssh other-format",
        "gpg other-format",
        "late retired",
    ];
    assert_eq!(standings(&report), expected);
}

pub(crate) fn no_file_signature_passes_as_a_commits() {
    in_repository(
        &Sandbox::with_key(""),
        r#"git commit -q --allow-empty -m plain; git cat-file commit HEAD > ../payload; cd ..
        bytes() { sed '1d;$d' | base64 -d; }
        armour() { echo "-----BEGIN $1-----"; base64 -w 64; echo "-----END $1-----"; }
        evosign --status-fd=2 -bsau my.key < payload > own
        evosign sign -k my.key --hash sha256 payload; bytes < payload.evosig > of-file
        wrap() { python3 -c 'import sys; s = sys.stdin.buffer.read()
sys.stdout.buffer.write(b"evosign git\0\1" + len(s).to_bytes(4, "big") + s + b"\0")' | armour 'SIGNED MESSAGE'; }
        bytes < own | tail -c +18 | head -c -1 > of-commit
        wrap < of-commit | cmp - own
        wrap < of-file > borrowed
        armour 'EVOSIGN SIGNATURE' < of-commit > payload.evosig
        fails 1 'not valid' evosign verify -p my.pub payload
        cd repo
        evosign --status-fd=1 --verify ../own - < ../payload
        fails 1 BADSIG evosign --status-fd=1 --verify ../borrowed - < ../payload
        fails 2 'nothing else' evosign --status-fd=2 -bsau ../my.key < ../a
        GIT_COMMITTER_EMAIL=bob@example.org git tag -s -m release v1
        fails 1 'WRONG ADDRESS' git verify-tag v1"#,
    );
}

pub(crate) fn nothing_can_be_added_to_a_commits_headers() {
    in_repository(
        &Sandbox::with_key(""),
        r#"commit first; commit second; git cat-file commit HEAD > ../honest
        store() { git hash-object -w -t commit --literally --stdin; }
        edit() { python3 -c 'import re, sys
sys.stdout.buffer.write(re.sub(*map(str.encode, sys.argv[1:]), sys.stdin.buffer.read(), 1, re.S))' "$@"; }
        audit $(edit second second < ../honest | store)
        fails 1 'bad ' audit $(edit '\n\n' '\ngpgsig-note words\n\n' < ../honest | store)
        fails 1 'bad ' audit $(edit '\ngpgsig' '\ngpgsig-sha256 words\ngpgsig' < ../honest | store)
        fails 1 'bad ' audit $(edit '(parent.*?)(gpgsig.*?\n)\n' '\2\1\n' < ../honest | store)

        edit '\ngpgsig.*?\n\n' '\nx \000committer Bob <bob@example.org> 1 +0000\n\n' < ../honest > ../two
        evosign --status-fd=2 -bsau ../my.key < ../two > ../signature
        fails 1 BADSIG evosign --status-fd=1 --verify ../signature - < ../two
        for name in ISO-8859-1 cp866 windows-31j; do git config i18n.commitEncoding $name; commit $name; done; audit
        git config i18n.commitEncoding ISO-2022-JP; commit shifting; fails 1 'encoding ISO-2022-JP' audit"#,
    );
}

pub(crate) fn an_audit_sees_the_real_history_or_fails() {
    in_repository(
        &Sandbox::with_key(""),
        r#"fails 2 git: audit
        commit first; git commit -q --allow-empty -m plain; commit third; commit fourth
        audit HEAD~2..HEAD; audit HEAD ^HEAD~2
        fails 2 'no commit' audit HEAD..HEAD
        fails 2 'no range' audit -- HEAD --max-count=1
        git tag main HEAD~3; fails 2 ambiguous audit main; git tag -d main

        git config core.useReplaceRefs true; git replace HEAD~2 HEAD~3
        [ "$(git log --format=%G? | tr -d '\n')" = GGG ]
        fails 1 plain audit; git replace -d $(git replace -l)
        git rev-parse HEAD~1 > .git/info/grafts; fails 1 plain audit; rm .git/info/grafts

        git clone -q --depth 2 file://$PWD ../shallow; git clone -q --bare . ../bare
        (cd ../shallow; fails 2 'is shallow' audit; audit HEAD~1..HEAD)
        (cd ../bare; audit HEAD~2..HEAD)
        object() { echo .git/objects/$(git rev-parse $1 | sed 's|^..|&/|'); }
        cp -f $(object HEAD~3) $(object HEAD~2); fails 2 '' audit
        cd /; fails 2 'not a git repository' audit"#,
    );
}

pub(crate) fn the_keys_stay_out_of_a_commits_reach() {
    in_repository(
        &Sandbox::with_key(""),
        r#"setup='evosign git setup -k ../my.key -p'; commit first; cp .git/config ../before
        cp $team inside.pub; ln -s $team link.pub; ln -s repo/inside.pub ../into.pub; ln -s .. up
        git worktree add -q ../second; cp $team ../second
        for file in inside.pub link.pub ../into.pub up/team.pub ../second/team.pub; do
            fails 2 'inside the work tree' $setup $file
            evosign git audit -p $file
        done
        git add .; git -C ../second add .
        for file in inside.pub link.pub ../into.pub up/team.pub ../second/team.pub; do
            fails 2 'inside the work tree' evosign git audit -p $file
        done
        fails 1 'inside the work tree' git -c evosign.trustedKeys=$PWD/inside.pub verify-commit HEAD
        cmp .git/config ../before
        cp $team .git; $setup .git/team.pub; git verify-commit HEAD

        git config gpg.x509.program gitsign; fails 2 gitsign $setup $team
        git config --unset gpg.x509.program; fails 2 gpgsm $setup $team
        $setup $team --force; commit second
        cd ..; evosign git setup --global -p team.pub
        git clone -q repo clone; cd clone; git verify-commit HEAD
        [ -z "$(git config gpg.format)" ]
        EVOSIGN_KEY=../my.key git -c gpg.format=x509 tag -s -m release v1; git verify-tag v1"#,
    );
}

pub(crate) fn a_protected_key_signs_directly_and_through_the_agent() {
    in_repository(
        &Sandbox::with_key(""),
        r#"evosign passwd -k ../my.key --new-passphrase-file ../a; fails 128 'failed to sign' commit refused
        evosign git setup -k ../my.key --passphrase-file ../a -p $team; commit first
        cp ../my.key $HOME/copy.key; commit 'from home' -S'~/copy.key'; git reset -q HEAD~
        git config user.email bob@example.org; fails 0 user.email evosign git setup -k ../my.key -p $team
        git config --unset user.email
        evosign git setup -k ../my.key -p $team; fails 128 'failed to sign' commit refused
        eval "$(evosign agent -k ../my.key --passphrase-file ../a --idle 1m)"; trap 'evosign agent --stop' EXIT
        mkdir deep; cd deep; commit second; git tag -s -m release v1; git verify-tag v1; audit"#,
    );
}

pub(crate) fn receipts_come_with_a_commit_or_in_a_note() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    in_repository(
        &sandbox,
        &format!(
            r#"policy='--policy ../w.policy'; commit first; audit $policy
            evosign witness init -o ../other --url http://127.0.0.1:1
            fails 1 unwitnessed audit --policy ../other.policy
            (cd ..; evosign keygen -o daily --every 1d; evosign {ENROLL} -k daily.key --name daily)
            evosign trust add $team ../daily.pub
            commit second -S../daily.key; commit third -S../daily.key
            fails 3 'has not ended' evosign git receipts -k ../daily.key
            evosign evolve -k ../daily.key --to 1; audit
            fails 1 '2 of 3' audit $policy
            evosign git receipts -k ../daily.key; audit $policy
            git notes --ref=evosign copy -f HEAD~1 HEAD; fails 1 '1 of 3' audit $policy
            evosign git receipts -k ../daily.key; audit $policy
            git notes --ref=evosign show | sed -E '$s/^(.{{40,}})[^A](.{{20}})$/\1A\2/; t; $s/A(.{{20}})$/B\1/' > ../note
            git notes --ref=evosign add -f -F ../note; fails 1 '1 of 3' audit $policy
            evosign git receipts -k ../daily.key; audit $policy"#
        ),
    );
}

/// The commands of the manual's page share one shell.
pub(crate) fn the_manual_works() {
    let sandbox = Sandbox::new();
    let script = crate::pages::script_of(include_str!("../../../../docs/git.md"));
    sandbox.script(&format!(
        "git config --global user.name Ada; git config --global user.email ada@example.org\n{script}"
    ));
}
