//! What an agent and its client read from each other.

use std::sync::LazyLock;

use evosign::agent::{Answer, Greeting, Order};
use evosign::file::Request;

use crate::fixtures::read_released;

static REQUEST: LazyLock<Box<Request>> =
    LazyLock::new(|| match Order::receive(&mut &read_released("agent.order")[..]).unwrap() {
        Order::Sign(request) => request,
        Order::Stop => unreachable!("the stored order asks for signatures"),
    });

pub(super) fn check(input: &[u8]) -> bool {
    order(input) | reply(input)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    ["agent.order", "agent.reply"].map(read_released).into()
}

fn order(input: &[u8]) -> bool {
    let Ok(order) = Order::receive(&mut &input[..]) else { return false };
    let mut again = Vec::new();
    order.send(&mut again).unwrap();
    assert!(input.starts_with(&again));
    true
}

fn reply(mut input: &[u8]) -> bool {
    let Ok(greeting) = Greeting::receive(&mut input) else { return false };
    let Ok(Ok(answer)) = Answer::receive(&mut input, &REQUEST) else { return false };
    let mut again = Vec::new();
    answer.send(&mut again).unwrap();
    assert_eq!(Answer::receive(&mut &again[..], &REQUEST).unwrap().as_ref(), Ok(&answer));
    REQUEST.check_answer(&answer.signatures, &evosign::TrustedKey::new(greeting.key).into()).is_ok()
}
