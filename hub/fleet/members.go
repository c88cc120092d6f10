package fleet

import (
	"errors"

	"tendril/hub/audit"
	"tendril/internal/keys"
	"tendril/nodeproto"
)

var errStranger = nodeproto.Refuse(nodeproto.CodeUnauthorized, "the hub does not know this node's key: it was revoked or rejected, and needs a new invite")

// Identify returns the name of the admitted node that holds key.
func (f *Fleet) Identify(key keys.Fingerprint) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.byKey[key]
	if n == nil {
		return "", errStranger
	}
	_, err := f.admitted(n.Name)
	return n.Name, err
}

// Approve admits the pending node with this name or id.
func (f *Fleet) Approve(by, nameOrID string) error {
	f.admin.Lock()
	defer f.admin.Unlock()
	n, err := f.findPending(nameOrID)
	if err != nil {
		return err
	}
	approved := n.member
	approved.Pending = false
	if err := f.members.Put(n.Name, approved); err != nil {
		return err
	}
	f.mu.Lock()
	n.Pending = false
	f.mu.Unlock()
	f.Audit.Record(audit.Entry{Action: "node.approve", By: by, Node: n.Name})
	f.changed(n.Name)
	return nil
}

// Reject forgets the pending node with this name or id.
func (f *Fleet) Reject(by, nameOrID string) error {
	f.admin.Lock()
	defer f.admin.Unlock()
	n, err := f.findPending(nameOrID)
	if err != nil {
		return err
	}
	return f.remove(n, audit.Entry{Action: "node.reject", By: by, Node: n.Name})
}

// Revoke forgets a node and cuts its link and its streams at once.
func (f *Fleet) Revoke(by, name string) error {
	f.admin.Lock()
	defer f.admin.Unlock()
	f.mu.Lock()
	n := f.nodes[name]
	_, err := f.admitted(name)
	f.mu.Unlock()
	if n == nil {
		return err
	}
	return f.remove(n, audit.Entry{Action: "node.revoke", By: by, Node: name})
}

// remove shuts the node out even if the store fails, though then only until
// the hub restarts: it stays listed, as pending, so that a person can try again.
func (f *Fleet) remove(n *node, record audit.Entry) error {
	f.mu.Lock()
	link := n.link
	n.Pending, n.link = true, nil
	f.mu.Unlock()
	if link != nil {
		link.Close(nodeproto.Refuse(nodeproto.CodeUnauthorized, "the node %s was revoked", n.Name))
	}
	if err := f.members.Delete(n.Name); err != nil {
		return errors.Join(errors.New("the node is cut off, but only until the hub restarts"), err)
	}
	f.mu.Lock()
	delete(f.nodes, n.Name)
	delete(f.byKey, n.Key)
	f.mu.Unlock()
	f.Audit.Record(record)
	f.changed(n.Name)
	return f.manifests.Delete(n.Name)
}

func (f *Fleet) findPending(nameOrID string) (*node, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// An id wins over a name, which a node could choose to look like an id.
	for _, n := range f.nodes {
		if n.Pending && n.id() == nameOrID {
			return n, nil
		}
	}
	if n := f.nodes[nameOrID]; n != nil && n.Pending {
		return n, nil
	}
	return nil, nodeproto.Refuse(nodeproto.CodeNotFound, "no node %.80q is waiting; `tendril nodes pending` lists those that are", nameOrID)
}
