package nodeproto

// CheckName reports whether name can identify a node, device, label or command.
// Such a name is safe in a topic, a path and a terminal. what names the thing
// for the error.
func CheckName(what, name string) error { return checkName(what, name, 64) }

// checkName runs for every reading, which is why it is no regular expression.
func checkName(what, name string, longest int) error {
	valid := name != "" && len(name) <= longest
	for i := 0; valid && i < len(name); i++ {
		c := name[i]
		valid = 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || i > 0 && (c == '.' || c == '-')
	}
	if !valid {
		return Refuse(CodeBadRequest, "%s %.80q must be 1 to %d letters, digits, dots, dashes or underscores, and not start with a dot or dash", what, name, longest)
	}
	return nil
}
