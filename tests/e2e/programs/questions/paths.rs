// What paths can reach in Rust.
use std::rc::Rc;
use std::sync::Arc;

pub struct Peer {
    name: String,
    port: u16,
}

pub struct Request<'a> {
    id: u32,
    path: &'a str,
    peer: Box<Peer>,
    shared: Arc<Peer>,
    local: Rc<Peer>,
    sizes: Vec<i32>,
    pair: (u8, i64),
}

fn peer(name: &str, port: u16) -> Peer {
    Peer { name: name.to_string(), port }
}

#[inline(never)]
fn t_handle(r: &mut Request, parts: &[u16]) -> i32 {
    r.id += 100;
    let ports = r.peer.port + r.shared.port + r.local.port + parts[0];
    (ports as usize + r.path.len() + r.peer.name.len() + r.sizes.len()) as i32 + r.pair.0 as i32
}

fn main() {
    for (id, path) in [(1, "/a"), (2, "/missing")] {
        let mut r = Request {
            id,
            path,
            peer: Box::new(peer("boxed", 1)),
            shared: Arc::new(peer("shared", 2)),
            local: Rc::new(peer("local", 3)),
            sizes: vec![4, 5, 6],
            pair: (7, -8),
        };
        t_handle(&mut r, &[9, 10]);
    }
}
