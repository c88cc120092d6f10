// Package proxy stands in for nodes that cannot guard themselves, such as browsers
// and stock OpenClaw nodes. It does on the hub what an edge does on its own machine:
// it applies rules, checks grants, keeps deadlines and obeys halts. To the fleet the
// result is an ordinary node.
//
// The caller owns the socket, and has the node prove its key first:
//
//	if _, err := nodes.Join(key, name, secret); err != nil { // or Fleet.Knock
//		return err
//	}
//	node, err := host.Attach(proxy.Peer{
//		Key: key, Address: r.RemoteAddr, Manifest: manifest,
//		Run: func(ctx context.Context, req proxy.Request) (proxy.Reply, error) {
//			jpeg, err := phone.ask(ctx, req.Name, req.Raw)
//			return proxy.Reply{Media: jpeg, MediaType: "image/jpeg"}, err
//		},
//	})
//	if err != nil {
//		return err // the key is unknown, or waits for approval
//	}
//	// The context ends when the node is revoked or replaced, and its cause says which.
//	context.AfterFunc(node.Context(), func() { socket.CloseNow() })
//	node.Close(phone.read(node)) // which calls node.Offer, node.Report and node.Emit
package proxy
