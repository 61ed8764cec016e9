"""Reading and writing trees and sentences."""
