package store

import (
	"errors"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// get returns a copy of key's value, or nil if it has none.
func get(txn *badger.Txn, key []byte) ([]byte, error) {
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return item.ValueCopy(nil)
}

// scan visits the keys under prefix, from prefix+from on, until visit says to
// stop. What visit is given is valid only during the visit.
func (db *DB) scan(prefix, from []byte, reverse bool, visit func(key, value []byte) (more bool, err error)) error {
	return db.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix, Reverse: reverse})
		defer it.Close()
		more := true
		for it.Seek(slices.Concat(prefix, from)); more && it.Valid(); it.Next() {
			err := it.Item().Value(func(value []byte) (err error) {
				more, err = visit(it.Item().Key(), value)
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (db *DB) delete(keys [][]byte) error {
	for chunk := range slices.Chunk(keys, db.size.MaxValue()/keyCost) {
		err := db.commit(toKeep, len(chunk), 0, func(txn *badger.Txn) error {
			for _, key := range chunk {
				if err := txn.Delete(key); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
