//! `sign --manifest` and `verify --check`, beside the real `sha256sum`.

use crate::sandbox::Sandbox;

/// The folder `dist` has files with odd names, and a signed manifest. `check` verifies it.
fn with_release(script: &str) {
    Sandbox::with_key("").script(&format!(
        r#"mkdir -p dist/deep/er; cd dist
        for name in app.tar deep/er/notes - ' blank ' '*star' 'back\slash' '#hash' 'x) = y' Zoë \
            "$(printf 'two\nlines')" "$(printf 'return\r')" "$(printf 'caf\351')"; do echo "$name" > "./$name"; done
        cd ..; evosign sign -k my.key --manifest dist
        check='evosign verify -p my.pub --check dist/SHA256SUMS'
        sign_sums() {{ evosign sign -k my.key --force dist/SHA256SUMS; }}
        {script}"#
    ));
}

#[test]
fn coreutils_reads_our_manifest_and_we_read_each_of_its_forms() {
    with_release(
        r#"(cd dist; [ $(sha256sum --strict -c SHA256SUMS | grep -ac ': OK$') = 12 ])
        $check --strict
        for form in '' --binary --tag --zero '--tag --zero'; do
            (cd dist; find . -type f ! -name 'SHA256SUMS*' -exec sha256sum $form {} + > SHA256SUMS)
            sign_sums; [ $($check --strict | grep -ac intact) = 12 ]
        done
        line=$(cd dist; sha256sum app.tar)
        printf '\357\273\277# a comment\r\n\r\n%s\r\n' "$line" > dist/SHA256SUMS; sign_sums; $check
        printf '%s' "$line" | iconv -t UTF-16 > dist/SHA256SUMS; sign_sums; $check"#,
    );
}

#[test]
fn whatever_differs_from_the_manifest_is_named() {
    with_release(
        r#"echo extra > dist/deep/extra; $check
        fails 1 'deep/extra is not listed' $check --strict
        mv dist/deep/extra dist/SHA256SUMS.evosig.tlog-proof
        fails 1 'tlog-proof is not listed' $check --strict
        rm dist/*.tlog-proof

        mv dist/app.tar .; fails 2 'app.tar is missing' $check
        $check --ignore-missing --strict
        ln -s ../app.tar dist; fails 1 'not a regular file' $check --ignore-missing; rm dist/app.tar
        mkfifo dist/app.tar; fails 1 'not a regular file' $check --ignore-missing; rm dist/app.tar
        echo other > dist/app.tar; fails 1 '"file":"app.tar","status":"changed"' $check --ignore-missing --json
        mv app.tar dist; mv dist/deep .; ln -s ../deep dist
        fails 1 'symbolic link' $check

        mkdir empty; cp dist/SHA256SUMS* empty
        fails 2 'no file was checked' evosign verify -p my.pub --check empty/SHA256SUMS --ignore-missing
        echo >> dist/SHA256SUMS; fails 1 'not valid' $check"#,
    );
}

#[test]
fn a_signed_manifest_cannot_reach_outside_or_pass_without_a_file() {
    with_release(
        r#"good=$(cd dist; sha256sum app.tar); hash=$(sha256sum < a | cut -c 1-64)
        for name in ../a "$PWD/a" deep/../../a .; do
            printf '%s\n%s  %s\n' "$good" $hash "$name" > dist/SHA256SUMS; sign_sums
            fails 1 "inside the manifest's folder" $check --ignore-missing
        done
        for line in "$(sha512sum a)" "$(md5sum a)" "\\$hash  a\\q" "$hash" words; do
            printf '%s\n%s\n' "$good" "$line" > dist/SHA256SUMS; sign_sums
            fails 2 'line 2' $check --ignore-missing
        done
        : > dist/SHA256SUMS; sign_sums; fails 2 'no file was checked' $check
        fails 2 '' evosign verify -p my.pub --strict dist/SHA256SUMS"#,
    );
}

#[test]
fn a_folder_is_signed_whole_or_not_at_all() {
    with_release(
        r#"sign='evosign sign -k my.key --manifest'; cp dist/SHA256SUMS before
        fails 2 'already exists' $sign dist
        mkdir empty; fails 2 'no file in it' $sign empty
        fails 2 'secret key' $sign .
        ln -s app.tar dist/latest; fails 2 dist/latest $sign dist --force; rm dist/latest
        [ $(wc -l < my.journal) = 1 ]
        $sign dist/ --force; cmp before dist/SHA256SUMS

        evosign keygen -o bob; cat my.pub bob.pub > team.pub
        touch dist/late; fails 2 'not the list' evosign sign -k bob.key --add --manifest dist; rm dist/late
        evosign sign -k bob.key --add --manifest dist
        cp team.pub dist; cd dist
        evosign verify -p team.pub --require 2 --strict --check SHA256SUMS"#,
    );
}

#[test]
fn a_second_signer_is_spared_the_usual_slips() {
    Sandbox::with_key("").script(
        r#"evosign keygen -o bob; cat my.pub bob.pub > team.pub; mkdir dist; cp a b dist
        evosign sign -k my.key dist/*; evosign sign -k bob.key --add dist/*
        evosign verify -p team.pub --require 2 dist/*; rm dist/*.evosig

        (cd dist; sha256sum -b b ./a > SHA256SUMS); evosign sign -k my.key dist/SHA256SUMS
        fails 0 'were not checked' evosign verify -p my.pub dist/SHA256SUMS
        sign='evosign sign -k bob.key --manifest dist'
        fails 2 --add $sign
        echo more >> dist/a; fails 2 'not the list' $sign --add; cp a dist
        $sign --add; evosign verify -p team.pub --require 2 --check dist/SHA256SUMS
        fails 0 'loses the signature' $sign --force
        evosign sign -k my.key --force a b
        fails 0 'and 1 more lose the signature' evosign sign -k bob.key --force a b
        cp my.key dist/old.key; fails 0 'old.key is a secret key' $sign --force"#,
    );
}
