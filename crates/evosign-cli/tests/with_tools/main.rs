//! Tests that need another program or outside data. Without it they are reported as ignored.

mod agents;
mod bouncy_castle;
mod captures;
mod databases;
mod exim;
mod faults;
mod fleets;
mod flow_metrics;
mod git;
mod go_peers;
mod journald;
mod lab;
mod logs;
#[allow(dead_code, reason = "shared with the other tests of the command")]
#[path = "../command/mediators.rs"]
mod mediators;
mod neighbours;
mod networks;
mod openssl;
#[path = "../command/pages.rs"]
mod pages;
mod postgres;
mod real_files;
mod rejections;
#[allow(dead_code, reason = "shared with the other tests of the command")]
#[path = "../command/relays.rs"]
mod relays;
mod replicas;
mod rsa_encodings;
#[allow(dead_code, reason = "shared with the other tests of the command")]
#[path = "../command/sandbox.rs"]
mod sandbox;
mod sas_peers;
mod witness_peers;
#[allow(dead_code, reason = "shared with the other tests of the command")]
#[path = "../command/witnesses.rs"]
mod witnesses;

use std::process::Command;

use libtest_mimic::{Arguments, Trial};

fn main() {
    let works = |program, arguments: &[&str]| {
        Command::new(program).args(arguments).output().is_ok_and(|output| output.status.success())
    };
    let strace = works("strace", &["-e", "inject=sync:error=EIO", "true"]);
    let data = std::env::var_os(real_files::DATA).is_some();
    let syslog = works("rsyslogd", &["-v"]) && works("logrotate", &["--version"]);
    let packers =
        works("zstd", &["--version"]) && works("xz", &["--version"]) && works("bzip2", &["--help"]);
    let has_openssl = works("openssl", &["version"]);
    let java = std::env::var_os(bouncy_castle::JAR).is_some() && works("java", &["-version"]);
    let hosts = networks::can_make_hosts();
    let tcpdump = hosts && works("tcpdump", &["--version"]);
    let has_python = works("python3", &["--version"]);
    let has_postgres = postgres::programs().is_some() && has_python;
    let has_go_peers = go_peers::are_built() && works("ssh", &["-V"]);
    let has_browser = lab::has_driver() && works("chromium", &["--version"]);
    let has_git = works("git", &["--version"]);
    let is_root = works("setpriv", &["--reuid", "65534", "true"]);
    let tests: &[(&str, bool, fn())] = &[
        (
            "neighbours::keys",
            works("minisign", &["-v"]) && works("age", &["--version"]) && works("ssh", &["-V"]),
            neighbours::their_keys_are_named,
        ),
        ("neighbours::prompt", has_python, neighbours::the_prompt_uses_the_controlling_terminal),
        ("faults::sign", strace, || faults::sign("")),
        ("faults::sign_with_a_wrap_file", strace, || faults::sign("--wrap-file my.wrap")),
        ("faults::evolve", strace, faults::evolve),
        ("faults::passwd", strace, || faults::passwd("")),
        ("faults::passwd_with_a_wrap_file", strace, || faults::passwd("--wrap-file my.wrap")),
        ("agents::killed", strace, agents::a_killed_agent_reuses_no_period),
        ("agents::other_user", is_root && has_python, agents::only_its_own_user_is_served),
        (
            "agents::sshd",
            has_git && std::path::Path::new(agents::SSHD).exists(),
            agents::twenty_jobs_sign_through_sshd_in_twenty_periods,
        ),
        ("git::theft", has_git, git::exactly_the_thiefs_commits_fail),
        (
            "git::standings",
            has_git && works("gpg", &["--version"]) && works("ssh", &["-V"]),
            git::every_standing_is_told_apart,
        ),
        ("git::purpose", has_git && has_python, git::no_file_signature_passes_as_a_commits),
        ("git::headers", has_git, git::nothing_can_be_added_to_a_commits_headers),
        ("git::history", has_git, git::an_audit_sees_the_real_history_or_fails),
        ("git::work_tree", has_git, git::the_keys_stay_out_of_a_commits_reach),
        ("git::passphrase", has_git, git::a_protected_key_signs_directly_and_through_the_agent),
        ("git::receipts", has_git, git::receipts_come_with_a_commit_or_in_a_note),
        ("git::manual", has_git, git::the_manual_works),
        ("faults::keygen", strace, faults::keygen),
        ("faults::kes_import_and_export", strace, faults::kes_import_and_export),
        ("rejections::reads", strace, rejections::a_failed_read_excuses_nothing),
        ("rejections::temporary_file", strace, rejections::a_failed_temporary_file_ends_the_audit),
        ("logs::faults", strace, logs::faults),
        ("logs::truncation_during_a_look", strace, logs::truncation_during_a_look),
        ("logs::full_disk", strace, logs::a_follower_outlasts_a_full_disk),
        (
            "logs::wrong_clock",
            works("faketime", &["-f", "+1y", "true"]),
            logs::a_clock_moved_by_years_and_corrected,
        ),
        ("logs::full_disk_under_the_log", strace, logs::append_outlasts_a_full_disk),
        (
            "logs::wrong_dates",
            works("faketime", &["-f", "+1y", "true"]),
            logs::old_lines_of_a_live_log_stay_checkable,
        ),
        ("logs::unreadable", is_root, logs::what_cannot_be_read_is_no_fault),
        ("logs::compressors", packers, logs::other_compressors),
        ("logs::zstd_frames", packers, logs::zstd_windows_and_frames),
        ("logs::olddir_and_shred", syslog, logs::olddir_and_shred),
        ("logs::rotation_of_a_folder", syslog, || {
            logs::rsyslog_and_logrotate("create\ndelaycompress", "log")
        }),
        ("logs::rotation_of_a_file", syslog, || {
            logs::rsyslog_and_logrotate("create\ndelaycompress", "log/syslog")
        }),
        ("logs::copytruncate", syslog, || {
            logs::rsyslog_and_logrotate("copytruncate", "log/syslog")
        }),
        (
            "fleets::journal",
            journald::can_run(),
            fleets::the_journal_through_a_flush_rotation_vacuuming_and_kills,
        ),
        ("fleets::edited_journal", journald::can_run(), fleets::an_edited_entry_is_named),
        (
            "fleets::replaced_journal",
            journald::can_run(),
            fleets::an_ephemeral_journal_file_under_a_new_id,
        ),
        ("fleets::machines", journald::can_run(), fleets::a_key_on_another_machine_is_warned_of),
        ("fleets::store", syslog, fleets::rsyslog_fills_a_store_of_daily_files),
        (
            "fleets::stepped_clock",
            works("faketime", &["-f", "+1y", "true"]),
            fleets::a_later_seal_that_is_dated_inside_the_span,
        ),
        ("logs::real_logs", data, logs::real_logs),
        ("real_files::cardano_cli_envelopes", data, real_files::cardano_cli_envelopes),
        ("real_files::block_headers", data, real_files::block_headers),
        ("real_files::emv_certificates", data, real_files::emv_certificates),
        ("openssl::signatures", has_openssl, openssl::signatures_go_both_ways),
        ("openssl::key_files", has_openssl, openssl::every_key_file_is_read),
        ("openssl::odd_keys", has_openssl, rsa_encodings::keys_that_break_der_read_as_in_openssl),
        (
            "openssl::odd_signatures",
            has_openssl,
            rsa_encodings::a_refused_encoding_is_named_and_the_data_is_not_blamed,
        ),
        ("openssl::dsa", has_openssl, openssl::the_dsa_group_follows_from_its_seed),
        ("openssl::other_keys", has_openssl, openssl::other_keys_are_named),
        ("networks::multicast_ipv4", hosts, || {
            networks::three_lossy_receivers("239.9.0.1", "10.9.0.1")
        }),
        ("networks::multicast_ipv6", hosts, || {
            networks::three_lossy_receivers("[ff15::9]", "fd09::1")
        }),
        (
            "networks::ffmpeg",
            hosts && works("ffmpeg", &["-version"]),
            networks::ffmpeg_through_two_relays,
        ),
        ("captures::offload", tcpdump, captures::merged_datagrams_are_split),
        ("captures::fragments", tcpdump, captures::fragments_are_put_together),
        ("captures::faults", tcpdump, captures::nothing_wrong_or_unseen_passes),
        (
            "flow_metrics::promtool",
            works("promtool", &["--version"]),
            flow_metrics::promtool_accepts_those_of_both_relays,
        ),
        ("sas_peers::openssl", has_openssl, sas_peers::openssl_accepts_certificates_and_crls),
        ("sas_peers::python", has_python, sas_peers::python_uses_the_api_and_reads_the_mail),
        ("replicas::killed", has_postgres, replicas::no_index_is_signed_twice_and_none_is_lost),
        (
            "databases::frozen",
            has_postgres,
            databases::a_frozen_server_holds_up_neither_erasure_nor_health_nor_the_end,
        ),
        (
            "databases::standby",
            has_postgres,
            databases::nothing_is_released_until_the_standby_has_it,
        ),
        (
            "databases::tls",
            has_postgres && has_openssl,
            databases::every_sslmode_means_what_it_does_in_libpq,
        ),
        (
            "databases::pgbouncer",
            has_postgres && works("pgbouncer", &["--version"]),
            databases::two_replicas_work_behind_pgbouncer_in_transaction_mode,
        ),
        (
            "exim::delivery",
            has_python && works("exim4", &["-bV"]),
            exim::mail_verifies_after_delivery,
        ),
        (
            "lab::scipy",
            works("python3", &["-c", "import scipy"]),
            lab::scipy_agrees_with_the_statistics,
        ),
        ("lab::browser::paths", has_browser, || lab::in_a_browser("paths")),
        ("lab::browser::jobs", has_browser, || lab::in_a_browser("jobs")),
        ("lab::browser::results", has_browser, || lab::in_a_browser("results")),
        ("lab::browser::reloads", has_browser, || lab::in_a_browser("reloads")),
        ("lab::browser::verdicts", has_browser, || lab::in_a_browser("verdicts")),
        ("lab::browser::charts", has_browser, || lab::in_a_browser("charts")),
        ("witness::lite_files", has_go_peers, witness_peers::litewitness_cosigns_and_go_verifies),
        ("witness::lite_logs", has_go_peers, witness_peers::litewitness_shows_a_rollback_of_seals),
        (
            "witness::replicas",
            has_go_peers && has_postgres,
            witness_peers::two_replicas_lose_nothing_and_never_fork,
        ),
        ("witness::faults", strace, witness_peers::no_crash_looks_like_a_copy),
        (
            "witness::alertmanager",
            works("prometheus-alertmanager", &["--version"]),
            witness_peers::alertmanager_takes_the_alerts,
        ),
        ("witness::https", has_openssl, witness_peers::https_needs_a_trusted_certificate),
        ("witness::browser", has_browser, witness_peers::the_page_works_in_a_browser),
        ("bouncy_castle::iso9796", java, bouncy_castle::iso9796_goes_both_ways),
    ];
    let trials = tests.iter().map(|&(name, available, test)| {
        let run = move || {
            test();
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(!available)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
