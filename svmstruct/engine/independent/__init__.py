"""The SVM where parts take their labels freely, and are so many that working sets would need too many passes."""
