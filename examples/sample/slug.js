// Returns a title as it would stand in a URL: "Night Herd" becomes "night-herd".
exports.slug = (title) => title.toLowerCase().replace(/[^a-z0-9]/g, "-");
