// A Rust panic unwinds through a destructor and is caught.
//
// compile: rustc -C opt-level=0
// compile: rustc -C opt-level=2
//
// record: -P '^panic::(attempt|hold|fail|release)$'
// tree: panic::attempt { panic::hold[unwound] { panic::fail[unwound] panic::release } }
// tree: panic::attempt { panic::hold { panic::fail panic::release } }
//
// record:
// count: main=1 panic::attempt=2 panic::fail=2 panic::release=2
struct Lock;

impl Drop for Lock {
    fn drop(&mut self) {
        release();
    }
}

#[inline(never)]
fn release() {
    println!("released");
}

#[inline(never)]
fn fail(round: usize) {
    assert!(round > 1);
}

#[inline(never)]
fn hold(round: usize) {
    let _lock = Lock;
    fail(round);
}

#[inline(never)]
fn attempt(round: usize) {
    println!("{}", std::panic::catch_unwind(|| hold(round)).is_ok());
}

fn main() {
    // The usual message names the thread's id, which differs from run to run.
    std::panic::set_hook(Box::new(|_| {}));
    let first = std::env::args().count();
    attempt(first);
    attempt(first + 1);
}
