//! The command, run as a user would run it.

mod agent;
mod docs;
mod edges;
mod evolving_ca;
#[cfg(target_os = "linux")]
mod flow_captures;
#[cfg(target_os = "linux")]
mod flow_operation;
#[cfg(target_os = "linux")]
mod flows;
mod kes;
mod kes_certificates;
mod keys;
mod lab;
mod log_bundles;
mod log_fleets;
mod log_sealers;
mod log_slices;
mod log_verdicts;
mod logs;
mod mail;
mod manifests;
mod manual;
mod mediators;
mod pages;
mod passwd;
mod rejections;
mod relays;
mod rsa;
mod rsa_rejections;
mod sandbox;
mod sas;
mod sas_replicas;
mod sas_thefts;
mod schedules;
mod signers;
mod signing;
mod trust;
mod verify_page;
mod verifying;
mod witness_keys;
mod witness_logs;
mod witness_server;
mod witnesses;
