.PHONY: test-bubblewrap lint-actions

# The sandbox's tests with older versions of bubblewrap. ALSO="PATH..." names more of them.
test-bubblewrap: setup
	tools/hosts/bubblewrap.sh $(ALSO)

lint-actions:
	@. tools/install.sh && "$$(pinned_tool actionlint 1.7.7 github.com/rhysd/actionlint/cmd/actionlint)" packaging/github-actions.yml
