//! How many objects to ask for in one page of a list. A page is held whole, and an object can take a megabyte.

const FIRST: usize = 20;
const MOST: usize = 500;
const WANTED_BYTES: usize = 1 << 20;
/// A page can pass the wanted size, because only the page before it shows how large its objects may be.
const MAX_BYTES: usize = 16 << 20;

/// A longer reply is dropped, and asked for again after `PageSize::shrink`.
pub fn max_page_bytes(objects: usize) -> usize {
    if objects == 1 { usize::MAX } else { MAX_BYTES }
}

#[derive(Clone, Copy, Debug)]
pub struct PageSize(usize);

impl Default for PageSize {
    fn default() -> Self {
        Self(FIRST)
    }
}

impl PageSize {
    pub fn objects(self) -> usize {
        self.0
    }

    pub fn shrink(&mut self) {
        self.0 = self.0.div_ceil(8);
    }

    pub fn on_page(&mut self, objects: usize, bytes: usize) {
        if objects > 0 && bytes > 0 {
            self.0 = (WANTED_BYTES * objects / bytes).clamp(1, MOST.min(5 * self.0));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_grow_for_small_objects_and_shrink_for_large_ones() {
        for (object_bytes, expected) in [(500, [100, 500, 500]), (10 << 10, [100, 102, 102]), (3 << 20, [1, 1, 1])] {
            let mut size = PageSize::default();
            let sizes = [(); 3].map(|()| {
                size.on_page(size.objects(), size.objects() * object_bytes);
                size.objects()
            });
            assert_eq!(sizes, expected, "{object_bytes}");
        }
    }

    #[test]
    fn shrinking_ends_at_a_page_that_may_be_of_any_size() {
        let mut size = PageSize(MOST);
        let sizes = [(); 4].map(|()| {
            size.shrink();
            (size.objects(), max_page_bytes(size.objects()) == MAX_BYTES)
        });
        assert_eq!(sizes, [(63, true), (8, true), (1, false), (1, false)]);
    }
}
