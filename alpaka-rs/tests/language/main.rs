use alpaka::prelude::*;

#[kernel]
fn axpy<T: Float>(acc: &Acc, a: T, x: View<T>, y: ViewMut<T>) {
    acc.for_each(y, |i, y| *y += a * x[i]);
}

#[kernel]
fn shift(
    acc: &Acc,
    x: View<f32, 2>,
    y: ViewMut<f32, 2>,
    op: impl Operator<f32>,
    s: ScalarView<f32>,
) {
    let s = s.get();
    acc.for_each(y, |[i, j], y| *y = op.combine(x[[i, j]], s));
}

#[test]
fn smoke() {
    let queue = Queue::cpu().unwrap();
    let (x, mut y) = (vec![1.0; 9], vec![2.0; 9]);
    queue.launch(axpy(2.0f32, &x, &mut y)).unwrap();
    assert_eq!(y, [4.0; 9]);
    println!(
        "{}",
        queue.launch(axpy(2.0f32, &x[..3], &mut y)).unwrap_err()
    );
    let x = Span::from(&x).reshape([3, 3]).unwrap();
    queue
        .launch(shift(
            x,
            SpanMut::from(&mut y).reshape([3, 3]).unwrap(),
            Sum,
            2.0,
        ))
        .unwrap();
    assert_eq!(y, [3.0; 9]);
}
